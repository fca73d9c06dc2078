// The places where tracing has yet to look for a branch.
#pragma once

#include <bit>
#include <map>

#include "host/search/guided/population.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

/// An input that took a new branch at the byte before `at`, so that there may be another at `at`.
struct Lead {
  Member member;
  std::size_t at;
};

class Leads {
 public:
  void add(Lead lead) {
    const Input& body = lead.member.body;
    // A byte that stands out everywhere, as one that starts a frame does, mostly leads to the same state.
    const std::size_t times = lead.at > 0 ? times_by_byte_[byte_at(body, lead.at - 1)]++ : 0;
    const std::size_t cost = body.size() + tuning::usual_lead_cost * std::bit_width(times) +
                             (is_accepted(lead.member.mark) ? 0 : tuning::rejected_lead_cost) +
                             (lead.at < body.size() ? tuning::inner_lead_cost : 0);
    waiting_.emplace(cost, std::move(lead));
    if (waiting_.size() > tuning::most_leads) waiting_.erase(std::prev(waiting_.end()));
  }

  bool empty() const { return waiting_.empty(); }
  /// The most promising. There must be one.
  Lead take() { return std::move(waiting_.extract(waiting_.begin()).mapped()); }

 private:
  std::multimap<std::size_t, Lead> waiting_;
  std::array<std::size_t, 256> times_by_byte_{};
};

}  // namespace feeler::guided
