// Whether a K-line ECU still listens. It does only from a wake-up until it reboots, is told to stop,
// or hears nothing for a while. No I/O.
#pragma once

#include "base/bytes.hpp"
#include "base/time.hpp"

namespace feeler::kline {

enum class Init { fast, slow, none };

class Connection {
 public:
  /// `longest_idle` is P3max.
  explicit Connection(Duration longest_idle) : longest_idle_(longest_idle) {}

  /// One unanswered request may have been lost, or may have wanted no reply. Two are suspect.
  bool needs_wake_up(Time now) const { return !awake_ || silences_ >= 2 || has_lapsed(now); }

  /// Returns whether the ECU had dropped the connection for no reason that it was given.
  bool woken(Time now) {
    const bool unexpected = awake_ && silences_ >= 2 && !has_lapsed(now);
    awake_ = true;
    silences_ = 0;
    last_request_ = now;
    return unexpected;
  }

  void sent(Time now) {
    last_request_ = now;
    awaiting_ = true;
  }

  void received(ByteView reply) {
    const bool ends = reply.starts_with(reset_reply) || reply.starts_with(stop_reply);
    awake_ = !ends;
    awaiting_ = false;
    silences_ = 0;
  }

  /// The wait for a reply has ended with nothing on the line.
  void heard_nothing() {
    if (awaiting_) ++silences_;
    awaiting_ = false;
  }

 private:
  static constexpr char reset_reply = '\x51', stop_reply = '\xC2';

  /// With a tenth to spare, since the ECU's clock is not ours.
  bool has_lapsed(Time now) const { return now - last_request_ > longest_idle_ * 9 / 10; }

  Duration longest_idle_;
  Time last_request_;
  unsigned silences_ = 0;
  bool awake_ = false;
  bool awaiting_ = false;
};

}  // namespace feeler::kline
