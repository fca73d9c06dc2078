// The shim runs requests strictly in the order of their sequence numbers, and refuses any other.
// So after a loss one HELLO settles everything: its greeting comes after every result that is
// still to come, and names the request that the shim expects. What has no result is then sent again.
#include "host/device/shim/shim_dialect.hpp"

#include <fmt/core.h>

#include <utility>

#include "feeler/shim.h"
#include "feeler/wire.h"
#include "host/device/shim/assisted.hpp"
#include "host/device/shim/requests.hpp"
#include "host/device/shim/stateful_dialect.hpp"
#include "host/device/shim/timing.hpp"
#include "host/device/shim/wire.hpp"
#include "transports/diagnosis.hpp"

namespace feeler {
namespace {

using namespace shim;

/// The link is blamed after this many greetings with no result, or after fewer that took this long.
constexpr unsigned most_fruitless_syncs = 200, least_fruitless_syncs = 20;
constexpr Duration longest_fruitless_time = 8s;
/// Before silence is believed. Time alone proves nothing: questions get lost, and hosts fall asleep.
constexpr unsigned asks_on_sound_link = 6, asks_on_lossy_link = 24;
constexpr std::size_t framing_bytes = 10;

/// An outstanding query.
struct Job {
  Query query;
  std::vector<Result> results;
  std::vector<bool> sent;
  std::size_t unsent_from = 0;
  std::size_t unanswered = 0;
  Bytes assist_header;
  bool fetches = false;  ///< it asks for the fixed-up bytes, which come as the reply
};

/// A request that has been sent and is not wholly answered.
struct Flight {
  std::uint8_t sequence;
  Job* job;
  std::size_t first, count;
  std::size_t bytes;
  Time sent_at;
  std::size_t reported = 0;  ///< candidates that the shim is past
};

class ShimDialect final : public Dialect {
 public:
  ShimDialect(const DialectServices& services, ShimOptions options)
      : services_(services), options_(options), wire_(services), timing_(services.timeout) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* incident) override {
    auto* stream = dynamic_cast<Stream*>(&link);
    if (stream == nullptr) throw std::logic_error("the shim dialect needs a stream");
    wire_.attach(*stream);

    // Tag 0 makes the first frame always the same, and lets the shim's own announcement answer it.
    const auto heard = [this](const Greeting& greeting) { note_boot(greeting); };
    const Duration interval = timing_.until_asking(0, 2 * framing_bytes);
    if (!wire_.exchange(Bytes{FEELER_HELLO, 0}, deadline, interval, heard)) return std::nullopt;
    deadline = std::max(deadline, now() + timing_.until_hung(0, 0));
    const auto greeting = wire_.exchange(tagged(FEELER_OPEN), deadline, interval, heard);
    if (!greeting) return std::nullopt;

    if (incident != nullptr) explain(*incident);
    boot_.reset();
    flights_.clear();
    jobs_.clear();
    sync_tag_.reset();
    fruitless_syncs_ = 0;
    encoder_ = RequestEncoder(greeting->slot_size);
    assist_ = options_.sweeps && (greeting->flags & FEELER_CAN_ASSIST) != 0 ? greeting : std::nullopt;
    sequence_ = greeting->expected;
    stateful_ = (greeting->flags & FEELER_STATEFUL) != 0;
    window_ = options_.sweeps ? greeting->slots : 1;
    if (!std::exchange(link_measured_, true)) measure_link(*greeting);
    return describe(*greeting);
  }

  LinkError explain_silence() const override { return wire_.explain_silence(); }
  bool has_room() const override { return jobs_.size() < window_; }
  void set_patience(unsigned factor) override { timing_.set_patience(factor); }
  void set_habits(const Habits& habits) override { timing_.set_habits(habits); }

  void send(const Query& query) override {
    add_job(query).fetches = stateful_ && query.wants.reply;
    transmit();
  }

  std::optional<Incident> receive(Answer& answer) override {
    Job& job = jobs_.front();
    auto incident = work_until([&] { return job.unanswered == 0; });
    if (incident) {
      answer.results = job.results;
      return incident;
    }
    answer.results = std::move(job.results);
    std::erase_if(flights_, [&](const Flight& flight) { return flight.job == &job; });
    jobs_.pop_front();
    return std::nullopt;
  }

  std::optional<Incident> probe() override {
    last_progress_ = now();
    begin_sync();
    return work_until([&] { return !sync_tag_; });
  }

  std::optional<Incident> fix_up(Input& input) override {
    add_job(Query::single(input)).fetches = true;
    Answer answer;
    auto incident = receive(answer);
    // The Device knows of no query, so open() must name no place in one.
    if (incident) flights_.clear();
    input = answer.results[0].reply.value_or(input);
    return incident;
  }

 private:
  Time now() const { return services_.clock.now(); }
  /// How often the target is called for each candidate.
  std::size_t calls_in(const Job& job) const { return stateful_ ? job.query.setup.size() + 1 : 1; }

  Bytes tagged(unsigned type) {
    tag_ = tag_ % 127 + 1;
    return one_byte(type) + one_byte(tag_);
  }

  // ---- Opening

  void note_boot(const Greeting& greeting) {
    if ((greeting.flags & FEELER_BOOTED) != 0 && (!boot_ || !boot_->fault)) boot_ = greeting;
  }

  void explain(Incident& incident) {
    incident.link_only = !boot_;
    if (boot_ && boot_->fault) incident.fault = *boot_->fault;
    if (!boot_ || !boot_->place) return;
    for (const Flight& flight : flights_) {
      if (flight.sequence != boot_->place->sequence || boot_->place->index >= flight.count) continue;
      std::size_t query = 0;
      while (&jobs_[query] != flight.job) ++query;
      incident.place = Place{query, flight.first + boot_->place->index};
    }
  }

  /// Times greetings, which run nothing on the device. The shim ignores a HELLO's padding.
  void measure_link(const Greeting& greeting) {
    const auto quickest = [&](std::size_t padding, Duration best) {
      for (int attempt = 0; attempt < 4; ++attempt) {
        const Time start = now();
        wire_.exchange(tagged(FEELER_HELLO) + Bytes(padding, 'U'), start + best, best,
                       [](const Greeting&) {});
        best = std::min(best, now() - start);
      }
      return best;
    };
    const std::size_t padding = greeting.slot_size - 2 - crc_size;
    const Duration bare = quickest(0, 2s);
    Duration per_byte = wire_.stream().byte_time();
    if (per_byte == 0s) {
      // The bare exchange has some 20 bytes, which bounds the time of one. A link that passes only part
      // of each burst never answers the long greeting, and must not pass for a slow one.
      const Duration bound = bare / 10 * static_cast<long>(padding);
      const Duration longest = std::min<Duration>(bare + bound, 2s);
      per_byte = std::max<Duration>(quickest(padding, longest) - bare, 0s) / static_cast<long>(padding);
    }
    // A greeting is longer than the reply to a small request.
    const Duration excess = per_byte * static_cast<long>(5 + greeting.identity.size());
    timing_.set_link(std::max(bare - excess, bare / 4), per_byte);
  }

  DeviceInfo describe(const Greeting& greeting) const {
    const Duration framing = timing_.per_byte() * static_cast<long>(framing_bytes);
    return {.identity = greeting.identity == FEELER_SHIM_MARKER ? "" : greeting.identity,
            .max_input = greeting.max_input,
            .in_flight = window_,
            .sweeps = options_.sweeps,
            .cycles = (greeting.flags & FEELER_CAN_COUNT_CYCLES) != 0,
            .fix_up = (greeting.flags & FEELER_CAN_FIX_UP) != 0,
            .reset_hook = (greeting.flags & FEELER_CAN_RESET) != 0,
            .assist = assist_.has_value(),
            .costs = {.round_trip = timing_.round_trip(),
                      .per_query = std::max(framing, timing_.round_trip() / static_cast<long>(window_)),
                      .per_byte = timing_.per_byte()},
            .stateful = stateful_};
  }

  // ---- Sending

  Job& add_job(const Query& query) {
    const std::size_t count = query.candidates.size();
    auto [sent, header] =
        assist_ ? assisted(query, assist_->slot_size, assist_->max_input) : AssistedQuery{query};
    if (!assist_) sent.wants.only_new = false;
    return jobs_.emplace_back(Job{std::move(sent), std::vector<Result>(count), std::vector<bool>(count), 0,
                                  count, std::move(header)});
  }

  void transmit() {
    for (Job& job : jobs_) {
      while (!sync_tag_ && flights_.size() < timing_.most_in_flight(window_)) {
        while (job.unsent_from < job.sent.size() && job.sent[job.unsent_from]) ++job.unsent_from;
        if (job.unsent_from == job.sent.size()) break;
        send_request(job);
      }
    }
  }

  void send_request(Job& job) {
    const std::size_t first = job.unsent_from;
    const std::size_t most =
        std::min(options_.sweeps ? timing_.most_candidates() / calls_in(job) : 1, job.sent.size() - first);
    std::size_t limit = 1;
    while (limit < most && !job.sent[first + limit]) ++limit;

    const unsigned flags = job.fetches ? FEELER_RUN_FETCH : 0;
    const Request request = options_.sweeps
                                ? encoder_.next(job.query, first, limit, sequence_, flags, job.assist_header)
                                : whole_request(job.query, first, flags);
    for (std::size_t i = 0; i < request.count; ++i) job.sent[first + i] = true;
    const bool busy = !flights_.empty();
    if (!busy) last_progress_ = now();
    flights_.push_back(
        {sequence_++, &job, first, request.count, request.payload.size() + framing_bytes, now()});
    wire_.send(request.payload, busy);
  }

  Request whole_request(const Query& query, std::size_t index, unsigned flags) {
    Query single = Query::single(query.input(index), query.wants);
    single.raw = query.raw;
    Request request = encoder_.next(single, 0, 1, sequence_, flags);
    if (request.count != 0) encoder_.forget();
    return request;
  }

  void begin_sync() {
    const Bytes hello = tagged(FEELER_HELLO);
    sync_tag_ = byte_at(hello, 1);
    last_asked_ = now();
    wire_.send(hello);
  }

  // ---- Receiving

  template <class Done>
  std::optional<Incident> work_until(Done done) {
    unsigned asks = 0;
    for (transmit(); !done(); transmit()) {
      std::size_t bytes = 0;
      for (const Flight& flight : flights_) bytes += flight.bytes;
      const std::size_t running = flights_.empty() ? 0
                                                   : (flights_.front().count - flights_.front().reported) *
                                                         calls_in(*flights_.front().job);
      const unsigned least_asks = has_lost_requests_ ? asks_on_lossy_link : asks_on_sound_link;
      const Duration limit = timing_.until_hung(running, bytes);
      const Duration first_wait = timing_.until_asking(running, bytes);
      const Duration wait = std::max(timing_.until_asking(0, bytes),
                                     std::min(first_wait * (1L << std::min(asks, 10U)), limit / least_asks));
      const Time ask_at =
          sync_tag_ ? std::max(last_progress_, last_asked_) + wait : last_progress_ + first_wait;

      const Time progress_before = last_progress_;
      if (const auto payload = wire_.receive(ask_at)) take(*payload);
      if (boot_) return Incident{.fault = boot_->fault.value_or(Fault{})};
      if (last_progress_ != progress_before) asks = 0;
      if (done() || last_progress_ != progress_before || now() < ask_at) continue;
      if (now() >= last_progress_ + limit && asks >= least_asks) {
        wire_.flush_log();
        return Incident{.fault = {.cause = Fault::Cause::silence}};
      }
      begin_sync();
      ++asks;
    }
    return std::nullopt;
  }

  void take(ByteView payload) {
    const unsigned type = byte_at(payload, 0);
    if (type == FEELER_RESULTS) return take_results(payload);
    if (type == FEELER_REFUSAL && !sync_tag_ && !flights_.empty()) return begin_sync();
    const auto greeting = type == FEELER_GREETING ? decode_greeting(payload) : std::nullopt;
    if (!greeting) return;
    note_boot(*greeting);
    if (!boot_ && greeting->tag == sync_tag_) end_sync(*greeting);
  }

  void end_sync(const Greeting& greeting) {
    if (!flights_.empty() && fruitless_syncs_++ == 0) fruitless_since_ = now();
    if (fruitless_syncs_ >
        (now() < fruitless_since_ + longest_fruitless_time ? most_fruitless_syncs : least_fruitless_syncs)) {
      const LinkError error(
          fmt::format("the shim on {} answers greetings, but no request gets through", wire_.stream().name()),
          "if its UART drops bytes, lower the baud rate, set byte_gap, or set in_flight to 1");
      // The Device opens the link again after a LinkError, which is worth one try.
      if (std::exchange(has_blamed_link_, true)) throw Error(diagnosed(error, wire_.stream()));
      throw LinkError(error);
    }
    if (greeting.expected != sequence_) encoder_.forget();
    sequence_ = greeting.expected;
    last_progress_ = now();
    while (!flights_.empty()) retire_oldest();
    sync_tag_.reset();
  }

  void take_results(ByteView payload) {
    const auto found = std::ranges::find(flights_, byte_at(payload, 1), &Flight::sequence);
    if (found == flights_.end()) return;
    Flight& flight = *found;
    Job& job = *flight.job;
    auto chunk = job.fetches && flight.count != 0 && payload.size() >= 3
                     ? Chunk{0, {Result{.outcome = Outcome::unknown, .reply = Bytes(payload.substr(3))}}}
                     : decode_results(payload, job.query.wants);
    if (!chunk || chunk->first < flight.reported || chunk->first + chunk->results.size() > flight.count)
      return;
    if (chunk->results.empty() && flight.count != 0) return;

    while (&flights_.front() != &flight) retire_oldest();
    std::ranges::move(chunk->results, job.results.begin() + static_cast<long>(flight.first + chunk->first));
    job.unanswered -= chunk->results.size();
    flight.reported = chunk->first + chunk->results.size();
    last_progress_ = now();
    if (flight.count != 0) fruitless_syncs_ = 0;
    has_blamed_link_ &= flight.count == 0;
    if (flight.reported < flight.count) return;
    if (flight.count != 0)
      timing_.observe(now() - std::max(flight.sent_at, last_finish_), flight.count * calls_in(job));
    last_finish_ = now();
    retire_oldest();
  }

  /// Nothing more will come for this request, so what it has no result for is to be sent again.
  void retire_oldest() {
    const Flight flight = flights_.front();
    flights_.pop_front();
    bool lost = false;
    for (std::size_t i = flight.first; i < flight.first + flight.count; ++i) {
      if (flight.job->results[i].outcome != Outcome::pending) continue;
      flight.job->sent[i] = false;
      flight.job->unsent_from = std::min(flight.job->unsent_from, i);
      lost = true;
    }
    if (lost) ++services_.faults[repeated_requests];
    has_lost_requests_ |= lost;
  }

  DialectServices services_;
  ShimOptions options_;
  Wire wire_;
  Timing timing_;
  RequestEncoder encoder_;
  std::optional<Greeting> assist_;  ///< of a shim that has the assist
  bool link_measured_ = false;
  bool stateful_ = false;

  std::deque<Job> jobs_;
  std::deque<Flight> flights_;
  std::size_t window_ = 1;
  std::uint8_t sequence_ = 0;

  unsigned tag_ = 0;
  std::optional<std::uint8_t> sync_tag_;  ///< no request is sent until this HELLO is answered
  unsigned fruitless_syncs_ = 0;
  bool has_lost_requests_ = false, has_blamed_link_ = false;
  std::optional<Greeting> boot_;  ///< the device has rebooted since it was opened
  Time fruitless_since_, last_asked_, last_progress_, last_finish_;
};

}  // namespace

std::unique_ptr<Dialect> make_shim_dialect(const DialectServices& services, ShimOptions options) {
  return with_cases(services, std::make_unique<ShimDialect>(services, options));
}

}  // namespace feeler
