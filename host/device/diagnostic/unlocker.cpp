#include "host/device/diagnostic/unlocker.hpp"

#include <fmt/core.h>

#include <utility>

#include "host/device/diagnostic/replies.hpp"

namespace feeler {
namespace {

/// Each wait for the ECU's delay is twice as long as the one before.
constexpr int most_delays = 3;
constexpr int most_seeds_for_one_key = 3;
constexpr Duration wait_step = 2ms;

bool is_all_zeros(ByteView bytes) { return bytes.find_first_not_of('\0') == ByteView::npos; }

}  // namespace

void Unlocker::wait_in_session(const std::function<bool()>& is_over) {
  for (; !is_over(); clock_.sleep_for(wait_step)) {
    if (tester_.time_since_present() >= config_.session_timeout * 2 / 5) ping_();
  }
}

std::optional<Bytes> Unlocker::ask_seed(const Bytes& request) {
  forget_seed();
  Duration delay = config_.security_delay;
  for (int delays = 0;; ++delays, delay *= 2) {
    // A seed that is still on its way would be taken for the new one.
    if (tester_.is_doubtful()) ping_();
    auto reply = tester_.ask(audible(config_.protocol(), request));
    // Some ECUs leave the level out of the seed of zeros that says "unlocked".
    const auto& other = tester_.unmatched();
    if (!reply && other && byte_at(*other, 0) == sid::security_access + sid::positive &&
        is_all_zeros(other->substr(1))) {
      reply = other;
    }
    if (!reply) tester_.note_fault("unanswered requests");
    if (is_positive(reply)) {
      seed_request_ = request;
      seed_ = reply->substr(std::min<std::size_t>(2, reply->size()));
      asked_at_ = tester_.requests();
    }
    if (!reply || !warns_of_lockout(*reply)) return reply;
    if (delays == most_delays) {
      throw UsageError(
          fmt::format("the ECU still gives no seed after {}: {}",
                      format_duration(delay - config_.security_delay), name_of_code(*code_of(*reply))),
          "wait until its lockout ends, or raise \"delay\" under [security]");
    }
    wait_in_session([&, end = clock_.now() + delay] { return clock_.now() >= end; });
  }
}

Bytes Unlocker::compute_key(std::uint8_t level) {
  Bytes key;
  Task computing = clock_.spawn([&] { key = config_.compute_key(level, seed_); });
  clock_.yield();
  wait_in_session([&] { return computing.done(); });
  computing.join();
  return key;
}

std::optional<Bytes> Unlocker::send_key(const Bytes& recorded) {
  const Bytes request = seed_request_;
  const std::uint8_t level = byte_at(audible(config_.protocol(), request), 1);
  std::optional<Bytes> reply;
  for (int seeds = 0; seeds < most_seeds_for_one_key; ++seeds) {
    // An ECU may forget its seed at any other request.
    if (tester_.requests() != asked_at_) reply = ask_seed(request);
    if (seed_request_.empty()) return reply;
    forget_seed();
    if (is_all_zeros(seed_)) return Bytes();
    reply =
        tester_.ask_as(one_byte(sid::security_access) + one_byte(level + 1U) + compute_key(level), recorded);
    if (!reply) tester_.note_fault("unanswered requests");
    if (is_positive(reply)) return reply;
    if (reply && (warns_of_lockout(*reply) || code_of(*reply) == nrc::wrong_length)) {
      throw UsageError(fmt::format("the ECU rejects the key for level {:02x} and the seed {}: {}", level,
                                   to_hex(seed_), name_of_code(*code_of(*reply))),
                       "correct the command under [security]. No second key was tried");
    }
    if (reply && code_of(*reply) != nrc::sequence_error) break;
  }
  return reply;
}

}  // namespace feeler
