// Findings and lists of inputs as FlatBuffers. Decoding verifies, and gives nothing for damage.
#pragma once

#include "host/core/finding.hpp"

namespace feeler {

Bytes encode_finding(const Finding& finding);
std::optional<Finding> decode_finding(ByteView bytes);

/// Packs a list of inputs in which neighbours are alike, as those of a sweep are.
class InputPacker {
 public:
  void add(ByteView input);
  /// Of the inputs since the last record, unpacked.
  std::size_t weight() const { return weight_; }
  /// Returns the record, and starts a new one.
  Bytes finish();

 private:
  Bytes packed_;
  Input previous_;
  std::size_t weight_ = 0;
};

Bytes encode_inputs(const std::vector<Input>& inputs);
std::optional<std::vector<Input>> decode_inputs(ByteView bytes);

}  // namespace feeler
