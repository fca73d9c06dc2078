// Follows an input through a parser's states. A state's fingerprint is the verdicts on every byte
// that could come next, so this sweeps after each prefix of the input.
#pragma once

#include <unordered_map>

#include "host/replay/replayed.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

class StateTracer {
 public:
  /// `note` hears of each fault that a sweep hits.
  StateTracer(Device& device, bool raw, const std::function<void(const std::string&)>& note);

  /// One behaviour for each step from one state to another. Nothing may be outstanding on the device.
  std::vector<Behaviour> trace(const std::vector<Replayed>& inputs);

 private:
  void sweep_prefixes(const Input& input, std::size_t longest);
  void receive();

  KnownFaults known_;
  Runner runner_;
  Query sweep_;
  std::unordered_map<std::uint64_t, std::uint64_t> fingerprints_;  ///< by the hash of the prefix
};

}  // namespace feeler
