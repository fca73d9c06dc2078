// A negative reply does not say which request it answers, so one repeated or late frame would shift
// every later verdict by one. Requests therefore go in short rounds that end with a check, and a
// round counts only if no reply was left over. While the link is suspect, a round is one request,
// and a verdict has to come twice. A repeated reply and a lost one cancel out within a round, so on a
// link that has had strays every round runs twice.
#include "host/device/diagnostic/diagnostic.hpp"

#include <algorithm>
#include <utility>

#include "base/scoped_value.hpp"
#include "host/device/diagnostic/replies.hpp"
#include "host/device/diagnostic/session.hpp"
#include "host/device/sequential.hpp"

namespace feeler {
namespace {

constexpr std::size_t longest_round = 16;
constexpr int most_rounds_for_one = 10;
constexpr std::uint8_t kwp_stop_session = 0x20, kwp_stop_communication = 0x82;

struct Round {
  std::vector<Bytes> replies;     ///< to the first requests
  bool silent = false;            ///< the request after those got none
  bool is_set_up = true;          ///< if not, nothing ran
  std::optional<Result> refusal;  ///< of the set-up
  bool crossed = false;           ///< a reply was left over, so others may be misplaced
  Health health = Health::steady;

  bool counts() const {
    return is_set_up && !crossed && (health == Health::steady || health == Health::stalled);
  }
  /// Drops the replies from the first that differs.
  void keep_those_in(const std::vector<Bytes>& other) {
    const auto differs = std::ranges::mismatch(replies, other).in1;
    silent = silent && differs == replies.end();
    replies.erase(differs, replies.end());
  }
};

std::optional<Fault> fault_of(Health health) {
  if (health == Health::dead) return Fault{.cause = Fault::Cause::silence};
  if (health == Health::rebooted || health == Health::was_away) return Fault{.cause = Fault::Cause::reboot};
  return std::nullopt;
}

class DiagnosticDialect final : public SequentialDialect {
 public:
  DiagnosticDialect(const DialectServices& services, DiagnosticConfig config)
      : clock_(services.clock),
        services_(services),
        config_(std::move(config)),
        tester_(services, config_),
        session_(clock_, config_, tester_),
        link_free_(clock_) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* /*incident*/) override {
    close();
    drop_outstanding();
    link_name_ = link.name();
    tester_.attach(link);
    tester_.set_patience(1);
    if (!session_.make_contact(deadline)) return std::nullopt;
    // Triage also waits with no input, to see whether the ECU reboots by itself. That has to show.
    if (patience() > 1) enter_watched_session();
    keep_alive_ = clock_.spawn([this] { keep_session_alive(); });
    return DeviceInfo{
        .max_input = tester_.channel().max_message(),
        .min_input = 1,
        .setups = config_.sessions,
        .costs = sequential_costs(std::max(tester_.round_trip(), services_.gate.spacing()), link.byte_time()),
        .diagnostics = DiagnosticInfo{protocol(), config_.allowed.openings()}};
  }

  void close() override { keep_alive_ = Task(); }

  LinkError explain_silence() const override {
    return {"no ECU answers \"tester present\" on " + link_name_,
            "check its power and ignition, the bit rate, and the request and reply addresses"};
  }

  std::optional<Incident> probe() override {
    const Turn turn(*this);
    const auto fault = fault_of(session_.check());
    return fault ? std::optional(Incident{*fault}) : std::nullopt;
  }

  SetupResult run_setup(const Setup& setup) override {
    const Turn turn(*this);
    const auto reply = session_.enter(setup);
    failed_setup_ = {.is_set_up = !reply};
    if (!reply) return {};
    if (!reply->empty())
      failed_setup_.refusal = {.outcome = Outcome::blocked, .detail = code_of(*reply), .reply = reply};
    failed_setup_.health = session_.check();
    return {fault_of(failed_setup_.health), failed_setup_.refusal};
  }

  bool setup_has_lapsed() const override { return session_.has_lapsed(); }

 private:
  bool enter(const Setup& setup) {
    failed_setup_ = {};
    services_.require_setup(setup);
    return failed_setup_.is_set_up;
  }

  /// Sole use of the link, among the caller and the keep-alive task.
  struct Turn {
    explicit Turn(DiagnosticDialect& dialect) : owner(dialect) {
      while (owner.is_keeping_alive_) owner.link_free_.wait_until(never);
      ++owner.turns_;
      owner.tester_.set_patience(owner.patience());
    }
    ~Turn() {
      --owner.turns_;
      owner.link_free_.notify();
    }
    DiagnosticDialect& owner;
  };

  // If the link breaks this task ends, and the next query meets the same error.
  void keep_session_alive() {
    for (;;) {
      clock_.sleep_for(session_.keep_alive_due());
      while (turns_ != 0) link_free_.wait_until(never);
      const Turn turn(*this);
      const ScopedValue keeping_alive(is_keeping_alive_, true);
      if (session_.keep_alive_due() == 0s) session_.keep_alive();
    }
  }

  Protocol protocol() const { return config_.protocol(); }
  bool is_suppressed(ByteView request) const { return audible(protocol(), request) != request; }
  bool is_repeatable(ByteView request) const {
    const std::uint8_t service = byte_at(request, 0);
    return service_of(protocol(), service).read_only || service == sid::session_control;
  }
  bool is_reset(ByteView request) const {
    const std::uint8_t service = byte_at(request, 0);
    return service == sid::ecu_reset || (protocol() == Protocol::kwp &&
                                         (service == kwp_stop_session || service == kwp_stop_communication));
  }
  /// An emissions request may end any other session.
  static bool is_obd(ByteView request) { return byte_at(request, 0) < sid::session_control; }

  bool is_refused(const Query& query, ByteView request) const {
    return !services_.gate.allows(request) || !services_.gate.allows_all(query.setup);
  }

  /// The requests from `index` on that can share a round.
  Sequence gather(const Query& query, std::size_t index) const {
    Sequence requests;
    for (; index < query.candidates.size() && requests.size() < longest_round; ++index) {
      Bytes request = query.input(index);
      if (is_refused(query, request) || !service_of(protocol(), byte_at(request, 0)).read_only ||
          is_suppressed(request) || is_obd(request)) {
        break;
      }
      requests.push_back(std::move(request));
    }
    return requests;
  }

  std::optional<Incident> run(Answer& answer, std::size_t index) override {
    const Turn turn(*this);
    const Query& query = answer.query;
    if (is_refused(query, query.input(index))) {
      answer.results[index].outcome = Outcome::refused;
      return std::nullopt;
    }
    if (!query.raw) session_.drop_changes();

    int silences = 0;
    if (const Sequence requests = gather(query, index); requests.size() > 1 && !tester_.is_suspect()) {
      Round round = run_round(query.setup, requests, false);
      if (round.counts() && !round.silent && tester_.has_strays()) {
        const std::vector<Bytes> first = std::move(round.replies);
        round = run_round(query.setup, requests, false);
        if (round.counts()) round.keep_those_in(first);
      }
      if (const auto fault = fault_of(round.health)) {
        return Incident{*fault,
                        round.silent ? std::optional(Place{0, index + round.replies.size()}) : std::nullopt};
      }
      // With strays about, the replies before a silence have come only once.
      if (round.counts() && !(round.silent && tester_.has_strays())) {
        for (const Bytes& reply : round.replies) answer.results[index++] = verdict_of(protocol(), reply);
        if (round.replies.size() == requests.size()) return std::nullopt;
        silences = round.silent ? 1 : 0;
      }
    }
    const auto fault = run_alone(query, query.input(index), silences, answer.results[index]);
    return fault ? std::optional(Incident{*fault, Place{0, index}}) : std::nullopt;
  }

  Round run_round(const Setup& setup, const Sequence& requests, bool keep_change) {
    if (!enter(setup)) return failed_setup_;
    Round round;
    tester_.start_afresh();
    for (const Bytes& request : requests) {
      auto reply = tester_.ask(request);
      round.silent = !reply;
      if (round.silent) break;
      if (warns_of_lockout(*reply)) services_.gate.close_for(request.substr(0, 1));
      round.replies.push_back(std::move(*reply));
    }
    round.health = check_after(requests.front(), round, keep_change);
    for (const Bytes& stray : tester_.strays()) {
      const auto is_for = [&](const Bytes& request) { return could_answer(protocol(), request, stray); };
      if (std::ranges::none_of(requests, is_for)) continue;
      // An ECU that was merely slow still sends its reply.
      if (round.silent && round.health == Health::was_away) round.health = Health::stalled;
      if (requests.size() > 1 || round.silent || !agree(stray, round.replies.front())) round.crossed = true;
    }
    if (round.crossed) tester_.note_fault("repeated or late replies");
    return round;
  }

  /// Requests that are meant to change the ECU's state run alone, and so are `first`.
  Health check_after(const Bytes& first, const Round& round, bool keep_change) {
    const bool accepted = round.silent ? is_suppressed(first) : is_positive(round.replies.front());
    if (is_reset(first) && (accepted || round.silent)) {
      return session_.note_reset() ? Health::steady : Health::dead;
    }
    if (byte_at(first, 0) != sid::session_control) return session_.check(is_obd(first));
    if (!accepted && !round.silent) return session_.check();
    session_.note_change(first, keep_change && !round.silent);
    // Entering a bootloader's session restarts the ECU.
    const Health health = session_.check(true);
    return health == Health::dead ? health : Health::steady;
  }

  /// Repeats one request until its verdict is sure. It has gone unanswered `silences` times so far.
  std::optional<Fault> run_alone(const Query& query, const Bytes& request, int silences, Result& result) {
    std::vector<Bytes> earlier;
    for (int rounds = 0; rounds < most_rounds_for_one; ++rounds) {
      const Round round = run_round(query.setup, {request}, query.raw);
      const bool cleared = round.health == Health::was_away && try_watched(request) == Health::stalled;
      if (const auto fault = fault_of(round.health); fault && !cleared) return fault;
      if (!round.is_set_up) {
        result = round.refusal.value_or(Result{.outcome = Outcome::unknown});
        return std::nullopt;
      }
      if (round.health == Health::lapsed && (round.silent || !is_obd(request))) {
        if (is_repeatable(request)) continue;
        break;
      }
      if (round.crossed) {
        if (is_repeatable(request)) continue;
        break;
      }
      if (round.silent) {
        if (is_suppressed(request)) return judge_suppressed(query, request, result);
        if (++silences < (tester_.is_suspect() ? 4 : 2)) continue;
        if (try_watched(request) == Health::rebooted) return fault_of(Health::rebooted);
        break;
      }
      if (std::exchange(silences, 0) > 0) tester_.note_fault("unanswered requests");
      const Bytes& reply = round.replies.front();
      // A positive reply that was not asked for is most likely a probe's, come late.
      if (is_suppressed(request) && is_positive(reply) && is_repeatable(request)) {
        return judge_suppressed(query, request, result);
      }
      // Where silence is the usual answer, one stray is enough to pass for a reply.
      const bool needs_repeat = tester_.is_doubtful() || is_suppressed(request);
      // A reply that holds a counter is never the same twice, and has to agree three times.
      const auto agrees = [&](const Bytes& other) { return agree(other, reply); };
      const bool repeated =
          std::ranges::count(earlier, reply) > 0 || std::ranges::count_if(earlier, agrees) > 1;
      if (!needs_repeat || !is_repeatable(request) || repeated) {
        result = verdict_of(protocol(), reply);
        return std::nullopt;
      }
      earlier.push_back(reply);
    }
    result = {.outcome = Outcome::unknown};
    return std::nullopt;
  }

  /// Silence means yes, or a lost frame. Where it is harmless, asking aloud tells which.
  std::optional<Fault> judge_suppressed(const Query& query, const Bytes& request, Result& result) {
    std::optional<Fault> fault;
    if (is_repeatable(request)) {
      fault = run_alone(query, audible(protocol(), request), 0, result);
    } else {
      result.outcome = tester_.is_suspect() ? Outcome::unknown : Outcome::complete;
    }
    if (result.outcome == Outcome::complete) result = {.outcome = Outcome::complete, .detail = 0x100};
    return fault;
  }

  /// Enters a session in which a reboot shows, and returns the way in. Null if there is none.
  const Setup* enter_watched_session() {
    if (!session_.has_witnesses()) return nullptr;
    for (const Setup& setup : config_.sessions) {
      if (enter(setup) && session_.is_watched()) return &setup;
    }
    return nullptr;
  }

  /// A quick reboot leaves no trace in the default session, so this runs the request in another.
  std::optional<Health> try_watched(const Bytes& request) {
    if (session_.is_watched() || is_obd(request) || !service_of(protocol(), byte_at(request, 0)).read_only) {
      return std::nullopt;
    }
    const Setup* const setup = enter_watched_session();
    return setup != nullptr ? std::optional(run_round(*setup, {request}, false).health) : std::nullopt;
  }

  Clock& clock_;
  DialectServices services_;
  DiagnosticConfig config_;
  Tester tester_;
  Session session_;
  std::string link_name_;
  unsigned turns_ = 0;  ///< of the caller, whose calls may nest
  bool is_keeping_alive_ = false;
  Round failed_setup_;
  Signal link_free_;
  Task keep_alive_;
};

}  // namespace

std::vector<Setup> sessions_allowed_by(const AllowList& allowed) {
  const bool uds = allowed.protocol() == Protocol::uds;
  const Bytes extended = "\x10\x03";
  std::vector<Setup> sessions;
  for (const Bytes& opening : allowed.openings()) {
    if (opening.size() != 2 || byte_at(opening, 0) != sid::session_control || !allowed.allows(opening) ||
        opening == (uds ? "\x10\x01" : "\x10\x81")) {
      continue;
    }
    if (uds && opening == extended) {
      sessions.insert(sessions.begin(), {opening});
    } else {
      // Most UDS servers open their other sessions only from the extended one.
      sessions.push_back(uds && allowed.allows(extended) ? Setup{extended, opening} : Setup{opening});
    }
  }
  return sessions;
}

std::vector<Bytes> probes_allowed_by(const AllowList& allowed) {
  std::vector<Bytes> probes{Bytes("\x3e\x00", 2)};
  if (allowed.protocol() == Protocol::kwp) probes = {"\x3e\x01", one_byte(sid::tester_present)};
  std::erase_if(probes, [&](const Bytes& probe) { return !allowed.allows(probe); });
  return probes;
}

std::unique_ptr<Dialect> make_diagnostic_dialect(const DialectServices& services, DiagnosticConfig config) {
  if (probes_allowed_by(config.allowed).empty()) {
    throw UsageError(
        "the deny-list covers \"tester present\" (3E), by which feeler knows that the ECU is alive",
        "narrow the deny-list");
  }
  return std::make_unique<DiagnosticDialect>(services, std::move(config));
}

}  // namespace feeler
