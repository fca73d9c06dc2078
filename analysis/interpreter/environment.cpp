#include "analysis/interpreter/environment.hpp"

#include "base/random.hpp"

namespace feeler::analysis {
namespace {

/// Loops with a short timeout must get their answer in time.
constexpr unsigned patience = 3;
/// For a loop that does some work while it waits. More than one read for each byte of an input.
constexpr unsigned busy_patience = 600;

/// Flags are awaited most often, then small states, then anything.
std::uint64_t pattern(unsigned number) {
  if (number < 2) return number == 0 ? 0 : ~std::uint64_t{0};
  return number % 2 == 0 ? number / 2 : Random(number).next();
}

}  // namespace

std::uint64_t Environment::poll(CodeId site, std::uint64_t raised) {
  Site& state = sites_[site];
  state.idle_reads = state.progress == progress_ ? state.idle_reads + 1 : 0;
  state.progress = progress_;
  if (state.idle_reads >= patience || ++state.reads % busy_patience == 0) ++state.pattern;
  if (!flags_raised_ || raised == 0) return pattern(state.pattern);
  return state.pattern == 0 ? raised : pattern(state.pattern - 1);
}

std::uint64_t Environment::poll_variable(CodeId site, std::uint64_t value) {
  Site& state = sites_[site];
  const bool is_idle = state.progress == progress_ && state.last_value == value;
  state.idle_reads = is_idle ? state.idle_reads + 1 : 0;
  state.progress = progress_;
  state.last_value = value;
  return state.idle_reads < busy_patience ? 0 : pattern(state.idle_reads - busy_patience);
}

std::vector<Assumption> Environment::assumptions() const {
  std::vector<Assumption> all;
  all.reserve(assumptions_.size());
  for (const auto& [key, assumption] : assumptions_) all.push_back(assumption);
  return all;
}

}  // namespace feeler::analysis
