#include "host/device/diagnostic/tester.hpp"

#include <utility>

#include "host/device/diagnostic/replies.hpp"

namespace feeler {
namespace {

/// An ECU has 50 ms to reply. The rest is for gateways, adapters and a busy host.
constexpr Duration least_timeout = 250ms;
constexpr Duration first_timeout = 1s;
constexpr int send_tries = 3, busy_tries = 8;
constexpr unsigned suspect_requests = 256, stray_memory = 1 << 16;
constexpr std::size_t most_strays = 256;

}  // namespace

Tester::Tester(const DialectServices& services, const DiagnosticConfig& config)
    : services_(services), config_(config) {}

void Tester::attach(Link& link) {
  channel_ = dynamic_cast<Channel*>(&link);
  if (channel_ == nullptr) {
    throw UsageError(link.name() + " carries bytes, and diagnostics need whole messages",
                     "use a can:, slcan:, doip:, kline: or elm327: link");
  }
  last_sent_ = services_.clock.now();
}

Duration Tester::timeout() const {
  if (services_.timeout) return *services_.timeout;
  return patience_ * (round_trip_ == 0s ? first_timeout : std::max(least_timeout, 4 * round_trip_));
}

std::optional<Bytes> Tester::ask(ByteView request, const Expected& expected) {
  if (suspect_for_ > 0) --suspect_for_;
  if (strays_for_ > 0) --strays_for_;
  const Time limit = services_.clock.now() + config_.pending_limit;
  Duration pause = 10ms;
  for (int tries = 1;; ++tries, pause *= 2) {
    drain();
    was_sent_ = send(request);
    if (!was_sent_) return std::nullopt;
    auto reply = await(request, expected, limit);
    const auto code = reply ? code_of(*reply) : std::nullopt;
    const bool again =
        code == nrc::busy || (config_.protocol() == Protocol::kwp && code == nrc::kwp_in_progress);
    if (!again || tries == busy_tries) return reply;
    services_.clock.sleep_for(pause);
  }
}

bool Tester::send(ByteView request) {
  for (int tries = 0; tries < send_tries; ++tries) {
    services_.gate.pass(request);
    const bool taken = channel_->send(request);
    longest_pause_ = std::max(longest_pause_, idle_time());
    last_sent_ = services_.clock.now();
    if (taken) return true;
    suspect_for_ = suspect_requests;  // the link has counted it
    services_.clock.sleep_for(10ms);
  }
  return false;
}

std::optional<Bytes> Tester::await(ByteView request, const Expected& expected, Time limit) {
  Clock& clock = services_.clock;
  Time deadline = clock.now() + timeout();
  bool was_pending = false;
  std::optional<Bytes> unexpected;
  while (auto message = channel_->receive(deadline)) {
    const bool fits = could_answer(config_.protocol(), request, *message);
    const auto code = code_of(*message);
    if (fits && code == nrc::pending) {
      if (clock.now() >= limit) return message;
      was_pending = true;
      deadline = clock.now() + config_.pending_timeout + timeout();
    } else if (fits && (!expected || code == nrc::busy || expected(*message))) {
      const Duration taken = std::max<Duration>(idle_time(), 1us);
      if (!was_pending) round_trip_ = round_trip_ == 0s ? taken : (7 * round_trip_ + taken) / 8;
      return message;
    } else {
      if (fits) unexpected = message;
      keep_stray(std::move(*message));
      if (clock.now() > deadline + timeout()) break;  // other messages never stop coming
    }
  }
  return unexpected;
}

void Tester::drain() {
  for (std::size_t count = 0; count < most_strays; ++count) {
    auto message = channel_->receive(services_.clock.now());
    if (!message) return;
    keep_stray(std::move(*message));
  }
}

void Tester::keep_stray(Bytes message) {
  if (code_of(message) == nrc::pending) return;
  ++services_.faults["stray replies"];
  // Only a negative reply is likely to be mistaken for another request's.
  if (code_of(message)) {
    suspect_for_ = suspect_requests;
    strays_for_ = stray_memory;
  }
  if (strays_.size() == most_strays) strays_.erase(strays_.begin());
  strays_.push_back(std::move(message));
}

void Tester::start_afresh() {
  drain();
  strays_.clear();
}

void Tester::note_fault(const std::string& cause) {
  ++services_.faults[cause];
  suspect_for_ = suspect_requests;
}

Duration Tester::take_longest_pause() { return std::exchange(longest_pause_, {}); }

}  // namespace feeler
