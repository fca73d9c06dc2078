// The places where tracing has yet to look for a branch.
#pragma once

#include <cmath>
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
  /// `doubt` is about the logarithm of the odds that it only leads to a known state.
  void add(Lead lead, double doubt = 0) {
    const Input& body = lead.member.body;
    const double cost = tuning::lead_size_cost * std::log2(body.size() + 1) + doubt +
                        (is_accepted(lead.member.mark) ? 0 : tuning::rejected_lead_cost) +
                        (lead.at < body.size() ? tuning::inner_lead_cost : 0);
    add_at_cost(std::move(lead), cost);
  }
  void add_at_cost(Lead lead, double cost) {
    waiting_.emplace(cost, std::move(lead));
    if (waiting_.size() > tuning::most_leads) waiting_.erase(std::prev(waiting_.end()));
  }
  const std::multimap<double, Lead>& by_cost() const { return waiting_; }

  bool empty() const { return waiting_.empty(); }
  bool is_promising() const { return !empty() && waiting_.begin()->first <= tuning::promising_lead_cost; }
  /// The most promising. There must be one.
  Lead take() { return std::move(waiting_.extract(waiting_.begin()).mapped()); }

 private:
  std::multimap<double, Lead> waiting_;
};

}  // namespace feeler::guided
