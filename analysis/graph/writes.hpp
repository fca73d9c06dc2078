// Which stores and calls may change the memory that an access names. As in C, two different members of
// structs are taken not to overlap.
#pragma once

#include <unordered_map>

#include "analysis/graph/pointers.hpp"

namespace feeler::analysis {

class Writes {
 public:
  explicit Writes(const Program& program);

  /// `writer` is a store, a call with all that it calls in turn, or inline assembly. `access` is a load or a
  /// store.
  bool may_change(CodeId writer, CodeId access);

 private:
  using Links = std::unordered_map<Region, std::vector<Region>>;
  /// For one region: the regions that overlap it, and the functions that may write to one of those.
  struct Reach {
    std::vector<bool> regions, functions;
  };

  void scan(FunctionId id);
  void scan_call(FunctionId caller, CodeId at);
  const Reach& reach_of(Region region);
  bool writes_into(CodeId at, const Reach& reach) const;

  const Program& program_;
  Pointers pointers_;
  /// For each instruction: the region that it reads or writes, no_id, or `anywhere_`.
  std::vector<Region> regions_;
  Region anywhere_;
  std::vector<Region> computed_;  ///< those of addresses that may have been worked out as integers
  Links wholes_, parts_;
  std::vector<std::pair<FunctionId, CodeId>> writers_;
  std::vector<std::vector<FunctionId>> callers_;
  std::unordered_map<Region, Reach> reaches_;
};

}  // namespace feeler::analysis
