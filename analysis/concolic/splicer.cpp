#include "analysis/concolic/splicer.hpp"

#include <algorithm>

#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

/// The other splices cut anywhere, since a program may go over its input once before it parses it.
constexpr double share_at_joints = 0.75;
/// Of one founder: the last ones before its focus, since a piece should hold little but what is new about it.
constexpr unsigned joints_per_reader = 3;

}  // namespace

void Splicer::learn(std::uint32_t family, const Run& run, const Formulas& formulas) {
  if (readers_.size() <= family) readers_.resize(family + 1);
  std::vector<Reader>& readers = readers_[family];
  if (!readers.empty()) return;
  const Lead& founder = frontier_.founder_of(family);
  readers.resize(founder.input.size() + 1);
  for (const Decision& decision : run.decisions) {
    const std::size_t variable = formulas[decision.subject].highest;
    if (variable != length_variable && variable <= readers.size() && readers[variable - 1] == 0)
      readers[variable - 1] = std::uint64_t{decision.at} << 32 | decision.context;
  }
  std::unordered_map<Reader, unsigned> counts;
  for (std::size_t position = std::min(founder.focus + 1, founder.input.size()); position-- > 0;) {
    const Reader reader = readers[position];
    if (reader != 0 && counts[reader]++ < joints_per_reader) joints_[reader].push_back({family, position});
  }
}

const Splicer::Joint* Splicer::joint_like(Joint end) {
  if (end.family >= readers_.size() || end.position >= readers_[end.family].size()) return nullptr;
  const auto found = joints_.find(readers_[end.family][end.position]);
  return found != joints_.end() ? &random_.pick(found->second) : nullptr;
}

Lead Splicer::splice() {
  const Lead& first = any_founder();
  const std::size_t cut =
      std::min(first.input.size(),
               random_.chance(0.5) ? first.focus + random_.below(3) : random_.below(first.input.size() + 1));
  const bool is_at_joints = random_.chance(share_at_joints);
  Joint last{first.family, cut};
  Bytes middle, rest;
  // A parser's state may take several tokens to reach, none of which shows anything new.
  for (std::size_t pieces = random_.chance(0.5) ? 1 : 2 + random_.below(3); pieces > 0; --pieces) {
    const Joint* joint = is_at_joints ? joint_like(last) : nullptr;
    const Lead& other = joint != nullptr ? frontier_.founder_of(joint->family) : any_founder();
    const std::size_t end = std::min(other.input.size(), other.focus + 1 + random_.below(3));
    const std::size_t start = joint != nullptr ? joint->position : random_.below(end + 1);
    middle += other.input.substr(start, end - start);
    rest = other.input.substr(end);
    last = {other.family, end};
  }
  if (random_.chance(0.5)) rest = first.input.substr(cut);
  Bytes input = first.input.substr(0, cut) + middle;
  const std::size_t focus = input.size();
  // Nor does filling a table, until it is full.
  const bool repeats = !middle.empty() && random_.chance(0.03);
  while (repeats && input.size() + middle.size() + rest.size() <= max_len_) input += middle;
  return {input + rest, focus - std::min<std::size_t>(focus, 2)};
}

}  // namespace feeler::analysis
