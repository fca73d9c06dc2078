// A case: everything that is sent to a device for one test. Seeds, queue entries, findings, replayed
// entries and what hosts share are all cases.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler {

using Input = Bytes;
/// Messages that are sent in order.
using Sequence = std::vector<Input>;
/// Messages that bring the device into a state, such as the request that enters a diagnostic session.
/// They get no verdict. The Device sends them when it must, and again when their effect has lapsed.
using Setup = Sequence;

struct Case {
  Case() = default;
  Case(Setup before, Input input) : setup(std::move(before)), inputs{std::move(input)} {}
  static Case of_sequence(Sequence inputs, Setup setup = {});

  /// The last input, which the case is about.
  const Input& input() const { return inputs.back(); }
  Input& input() { return inputs.back(); }
  /// Everything to send after a reset.
  Sequence messages() const;
  /// The case that ends at inputs[index], with all that comes before as its set-up.
  Case ending_at(std::size_t index) const;
  std::uint64_t hash(std::uint64_t seed) const;

  bool operator==(const Case&) const = default;
  auto operator<=>(const Case&) const = default;

  Setup setup;
  /// Each gets a verdict. The search and the queue have exactly one; a finding may need several.
  Sequence inputs;
};

}  // namespace feeler
