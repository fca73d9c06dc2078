// Which blocks get the chip's few breakpoints, and when the corpus must run again. No I/O.
//
// A block is worth a breakpoint if it is a function's entry, or if a block before it has been reached. It is
// known to be unreached once it has had one for a whole pass over the corpus.
#pragma once

#include <deque>

#include "host/cover/blocks.hpp"
#include "host/probe/probe.hpp"

namespace feeler {

class Rotation final : public OneShots {
 public:
  Rotation(const BlockGraph& graph, std::size_t breakpoints);

  const std::set<std::uint32_t>& armed() const override { return armed_; }
  void hit(std::uint32_t address) override;

  /// The corpus has run once more. Returns whether it must run again.
  bool end_pass();

  const std::set<std::uint32_t>& reached() const { return reached_; }
  /// Blocks that are known to need a breakpoint, and are not settled yet.
  std::size_t open() const { return armed_.size() + waiting_.size(); }

 private:
  void fill();

  const BlockGraph& graph_;
  std::size_t breakpoints_;
  std::deque<std::uint32_t> waiting_;
  std::set<std::uint32_t> known_, armed_, reached_;
  std::set<std::uint32_t> armed_late_;  ///< in this pass, so they may have missed something
  bool has_waited_ = false;
};

}  // namespace feeler
