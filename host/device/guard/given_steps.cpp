#include "host/device/guard/given_steps.hpp"

#include <filesystem>
#include <utility>

namespace feeler {

void GivenSteps::add(const std::string& recording, const Sequence& messages) {
  if (!guard_.allows_step) return;
  if (std::exchange(recording_, recording) != recording) last_.clear();
  const auto give = [&](const Bytes& step) {
    // A step of a set-up always asks for its reply.
    if (guard_.allows_step(step, true)) guard_.record->given.insert({step, audible(guard_.protocol, step)});
  };
  for (const Input& message : messages) {
    if (message.empty() || (is_seed_request(last_) && byte_at(message, 0) == sid::tester_present)) continue;
    if (is_key_for(last_, message)) {
      give(last_);
      give(message);
    } else if (!last_.empty() && byte_at(last_, 0) != sid::security_access) {
      give(last_);  // it is a step, since something follows it
    }
    last_ = message;
  }
}

std::string recording_of(const std::string& source) {
  std::error_code ignored;
  return std::filesystem::exists(source, ignored) ? source : source.substr(0, source.rfind(':'));
}

}  // namespace feeler
