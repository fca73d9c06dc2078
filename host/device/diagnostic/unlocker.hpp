// Security access: asks for a seed, and answers it with the key that the user's program computes. A key
// is sent once, and only for the seed that the ECU gave last, so no attempt is ever wasted.
#pragma once

#include "host/device/diagnostic/tester.hpp"

namespace feeler {

class Unlocker {
 public:
  /// The first three must outlive it. `ping` makes one harmless exchange, which keeps the session open.
  Unlocker(Clock& clock, const DiagnosticConfig& config, Tester& tester, std::function<void()> ping)
      : clock_(clock), config_(config), tester_(tester), ping_(std::move(ping)) {}

  /// Waits out the ECU's delay. Throws UsageError if that does not end.
  std::optional<Bytes> ask_seed(const Bytes& request);
  /// The request whose seed waits for its key; empty if none does.
  const Bytes& seed_request() const { return seed_request_; }
  void forget_seed() { seed_request_.clear(); }
  /// Sends the computed key in place of the one in `recorded`. The reply is empty if the ECU was unlocked
  /// already. Throws UsageError if the ECU rejects the key.
  std::optional<Bytes> send_key(const Bytes& recorded);

 private:
  void wait_in_session(const std::function<bool()>& is_over);
  Bytes compute_key(std::uint8_t level);

  Clock& clock_;
  const DiagnosticConfig& config_;
  Tester& tester_;
  std::function<void()> ping_;
  Bytes seed_request_, seed_;
  std::uint64_t asked_at_ = 0;  ///< the tester's count of requests when the seed came
};

}  // namespace feeler
