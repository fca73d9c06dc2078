#include "host/device/diagnostic/tester.hpp"

#include <utility>

#include "base/endian.hpp"
#include "host/core/diagnostic_text.hpp"
#include "host/device/diagnostic/replies.hpp"
#include "transports/injection/channel.hpp"

namespace feeler {
namespace {

/// P2, the time that an ECU has to reply unless it announces a longer one.
constexpr Duration usual_p2 = 50ms;
/// Added to it for gateways, adapters and a busy host.
constexpr Duration timeout_margin = 200ms;
constexpr Duration reconnect_pause = 100ms;
constexpr std::size_t most_exchanges = 24;
constexpr Duration first_timeout = 1s;
constexpr int send_tries = 3, busy_tries = 8;
/// After a link fault, this many requests each run alone.
constexpr unsigned suspect_requests = 256;
/// After a stray negative reply, every round runs twice for this many requests. A repeated reply and a lost
/// one cancel out within a round and leave no trace, so a link that repeats only one reply in thousands has
/// to stay under suspicion from one stray to the next.
constexpr unsigned stray_memory = 1 << 16;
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
  last_sent_ = last_exchange_ = last_present_ = services_.clock.now();
}

Duration Tester::timeout() const {
  if (services_.timeout) return *services_.timeout;
  const Duration least = std::max(usual_p2, announced_p2_) + timeout_margin;
  return patience_ * std::max(least, round_trip_ == 0s ? first_timeout : 4 * round_trip_);
}

/// Silence is the usual answer to a suppressed request, so it gets only the wait that the standard asks
/// for. A refusal that comes later shows as a stray, after which the wait is the full one.
Duration Tester::wait_for(ByteView request) const {
  const bool is_brief = audible(config_.protocol(), request) != request && !services_.timeout &&
                        patience_ == 1 && !is_doubtful() && round_trip_ != 0s &&
                        !may_restart(config_.protocol(), request);
  return is_brief ? std::min(timeout(), std::max(usual_p2, announced_p2_) + 2 * round_trip_) : timeout();
}

void Tester::take_timing(ByteView reply) {
  constexpr Duration p2_unit = 1ms, p2_star_unit = 10ms;
  if (config_.protocol() != Protocol::uds || reply.size() < 6) return;
  announced_p2_ = p2_unit * big_endian<std::uint16_t>(reply, 2);
  announced_p2_star_ = p2_star_unit * big_endian<std::uint16_t>(reply, 4);
}

std::optional<Bytes> Tester::ask(ByteView request, const Expected& expected) {
  return ask_as(request, request, expected);
}

std::optional<Bytes> Tester::ask_as(ByteView request, ByteView guarded, const Expected& expected) {
  if (suspect_for_ > 0) --suspect_for_;
  if (strays_for_ > 0) --strays_for_;
  ++requests_;
  unmatched_.reset();
  const bool could_restart = may_restart_;
  std::optional<Bytes> reply;
  try {
    reply = exchange(request, guarded, expected);
  } catch (const LinkError&) {
    if (!may_restart_ || !services_.reconnect) throw;
    reconnect();
  }
  if (reply) unmatched_.reset();
  if (reply && code_of(*reply)) may_restart_ = could_restart;
  if (is_positive(reply) && byte_at(request, 0) == sid::session_control) {
    last_present_ = last_sent_;
    take_timing(*reply);
  }
  last_exchange_ = services_.clock.now();
  return reply;
}

injection::Pulse Tester::inject(ByteView input) {
  services_.gate.pass(input);
  const auto effect = dynamic_cast<InjectingChannel&>(*channel_).inject(
      input, std::max(usual_p2, announced_p2_) + round_trip_);
  services_.gate.wait(effect.frames - 1);
  note_exchange(input, effect.sent);
  return effect.pulse;
}

void Tester::reconnect() {
  const Time deadline = services_.clock.now() + 4 * config_.recovery_time;
  for (;;) {
    services_.clock.sleep_for(reconnect_pause);
    try {
      channel_ = &dynamic_cast<Channel&>(services_.reconnect());
      return;
    } catch (const LinkError&) {
      if (services_.clock.now() >= deadline) throw;
    }
  }
}

std::optional<Bytes> Tester::exchange(ByteView request, ByteView guarded, const Expected& expected) {
  const Time limit = services_.clock.now() + config_.pending_limit;
  Duration pause = 10ms;
  for (int tries = 1;; ++tries, pause *= 2) {
    drain();
    may_restart_ = may_restart_ || may_restart(config_.protocol(), request);
    if (!send(request, guarded)) return std::nullopt;
    auto reply = await(request, expected, limit);
    const auto code = reply ? code_of(*reply) : std::nullopt;
    const bool again =
        code == nrc::busy || (config_.protocol() == Protocol::kwp && code == nrc::kwp_in_progress);
    if (!again || tries == busy_tries) return reply;
    services_.clock.sleep_for(pause);
  }
}

bool Tester::send(ByteView request, ByteView guarded) {
  for (int tries = 0; tries < send_tries && services_.gate.pass(guarded); ++tries) {
    const bool taken = channel_->send(request);
    longest_pause_ = std::max(longest_pause_, time_since_present());
    last_sent_ = services_.clock.now();
    if (renews_session(request)) last_present_ = last_sent_;
    if (taken) return true;
    suspect_for_ = suspect_requests;  // the link has counted it
    services_.clock.sleep_for(10ms);
  }
  return false;
}

std::optional<Bytes> Tester::await(ByteView request, const Expected& expected, Time limit) {
  Clock& clock = services_.clock;
  Time deadline = clock.now() + wait_for(request);
  bool was_pending = false;
  std::optional<Bytes> unexpected;
  std::size_t others = 0;
  while (auto message = channel_->receive(deadline)) {
    const bool fits = could_answer(config_.protocol(), request, *message);
    const auto code = code_of(*message);
    if (fits && code == nrc::pending) {
      if (clock.now() >= limit) return message;
      was_pending = true;
      deadline = clock.now() + std::max(config_.pending_timeout, announced_p2_star_) + timeout();
    } else if (fits && (!expected || code == nrc::busy || expected(*message))) {
      const Duration taken = std::max<Duration>(clock.now() - last_sent_, 1us);
      if (!was_pending) round_trip_ = round_trip_ == 0s ? taken : (7 * round_trip_ + taken) / 8;
      return message;
    } else {
      if (fits) unexpected = message;
      unmatched_ = ++others == 1 && !fits && !message->empty() ? message : std::nullopt;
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
  may_restart_ = false;
}

void Tester::note_fault(const std::string& cause) {
  ++services_.faults[cause];
  suspect_for_ = suspect_requests;
}

void Tester::note_exchange(ByteView request, const std::optional<Bytes>& reply) {
  if (exchanges_.size() == most_exchanges) exchanges_.pop_front();
  exchanges_.emplace_back(request, reply);
}

std::string Tester::take_exchanges() {
  std::string text;
  for (const auto& [request, reply] : std::exchange(exchanges_, {})) {
    if (is_injection(request)) {
      text += *reply + " (below diagnostics)\n";
      continue;
    }
    text += describe_request(config_.protocol(), request) + " -> " +
            (reply ? describe_reply(*reply) : "no reply") + "\n";
  }
  return text;
}

Duration Tester::take_longest_pause() { return std::exchange(longest_pause_, {}); }

}  // namespace feeler
