#include "host/search/guided/population.hpp"

#include <algorithm>
#include <cmath>

#include "host/search/guided/signals/verdicts.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

double size_cost(const Member& member) {
  return std::pow(member.body.size() + tuning::base_size, tuning::size_exponent);
}

double mutation_cost(const Member& member) {
  return size_cost(member) * (member.visits + 1) * std::pow(member.hits, tuning::rarity_exponent) /
         (1 + tuning::find_bonus * member.finds);
}

template <class Cost>
Member& tournament(std::vector<Member>& members, Random& random, Cost cost) {
  Member* best = &random.pick(members);
  for (unsigned round = 1; round < tuning::tournament_size; ++round) {
    Member& other = random.pick(members);
    if (cost(other) < cost(*best)) best = &other;
  }
  return *best;
}

}  // namespace

bool Population::wants(const Feature& feature, std::size_t size) const {
  const auto place = places_.find(feature.key);
  if (place == places_.end()) return feature.is_new;
  return size < groups_[place->second.group].members[place->second.index].body.size();
}

Member* Population::find(std::uint64_t key) {
  const auto place = places_.find(key);
  return place == places_.end() ? nullptr : &groups_[place->second.group].members[place->second.index];
}

Member* Population::offer(const Feature& feature, Mark mark, std::size_t size, Random& random) {
  if (Member* holder = find(feature.key)) {
    ++holder->hits;
    return size < holder->body.size() ? holder : nullptr;
  }
  if (!feature.is_new) return nullptr;
  const auto [entry, is_new] =
      group_indexes_.try_emplace(mix(folded(mark), static_cast<unsigned>(feature.novelty)), groups_.size());
  if (is_new) groups_.push_back({feature.novelty, {}});
  std::vector<Member>& members = groups_[entry->second].members;
  std::size_t index = members.size();
  if (places_.size() < tuning::most_members || members.size() < tuning::tournament_size) {
    members.emplace_back();
  } else {
    index = &tournament(members, random, [](const Member& m) { return -mutation_cost(m); }) - members.data();
    places_.erase(members[index].key);
  }
  places_[feature.key] = {entry->second, index};
  members[index] = {.key = feature.key};
  return &members[index];
}

Population::Group& Population::next_group(std::uint32_t Group::* turns) {
  Group& next = *std::ranges::min_element(groups_, {}, [&](const Group& group) {
    // Where details echo the input, there are many groups that never grow.
    const double size = group.members.size();
    const double grown = std::min(1.0, size * tuning::groups_for_each_member / groups_.size());
    return (group.*turns + 1) / (grown * std::sqrt(size));
  });
  ++(next.*turns);
  return next;
}

Member& Population::pick(Random& random) {
  return tournament(next_group(&Group::visits).members, random, mutation_cost);
}

Member* Population::pick_to_scan(Random& random) {
  const auto is_done = [](const Member& member) { return member.scans > member.body.size() + 1; };
  Member& best = tournament(next_group(&Group::scans).members, random, [&](const Member& member) {
    return is_done(member) ? HUGE_VAL : size_cost(member) * (member.scans + tuning::base_scans);
  });
  return is_done(best) ? nullptr : &best;
}

Member Population::as_member(SetupId setup, const Input& input, Mark mark) const {
  for (std::size_t i = 1; i < framings.size(); ++i) {
    if (auto body = framings[i].unwrap(input))
      return {setup, std::move(*body), mark, static_cast<std::uint8_t>(i)};
  }
  return {setup, input, mark};
}

}  // namespace feeler::guided
