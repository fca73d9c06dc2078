// Decides what a survey asks next, from what the ECU has answered.
#pragma once

#include <deque>
#include <utility>

#include "host/search/strategy.hpp"
#include "host/search/survey/step.hpp"

namespace feeler::survey {

/// All that a survey knows, and has still to do.
struct Plan {
  DiagnosticMap map;
  std::deque<Step> first;        ///< sessions, services, sub-functions and their lengths
  std::deque<Step> later;        ///< identifiers and parameters, of which there are far more
  std::uint32_t group_size = 1;  ///< data identifiers that one request may hold
  bool grouping_tried = false;
};

class Planner {
 public:
  explicit Planner(const SearchOptions& options);

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }

  /// Takes the next step off one of the plan's queues, which is not empty.
  Step take_from(std::deque<Step>& queue);
  /// It has no candidates if the step's requests are all too long.
  Query query_of(const Step& step) const;

  void learn(const Step& step, const Answer& answer);
  /// Adds another strategy's answer to the map.
  void overhear(const Answer& answer);

  /// Requests that got past a length check, for the general strategy to start from.
  std::vector<Case> take_seeds() { return std::exchange(seeds_, {}); }
  std::vector<Case> take_valid() { return std::exchange(found_, {}); }

 private:
  Protocol protocol() const { return plan_.map.protocol; }
  void add_session(const Setup& setup);
  void note(std::uint32_t session, const Bytes& request, const Result& result, bool exists = false);
  bool passes_length_check(ByteView request, const Result& result) const;

  void learn_service(const Step& step, const Bytes& request, const Result& result);
  void plan_service(const Step& step, const Bytes& request, const Result& result);
  void learn_padding(const Step& step, const Result& result);
  void learn_selectors(const Step& step, const Answer& answer);
  void learn_lengths(const Step& step, const Answer& answer);
  void learn_identifiers(const Step& step, const Answer& answer);
  void follow_identifier(std::uint32_t session, const Bytes& request, const Result& result);
  void learn_grouping(const Step& step, const Answer& answer);

  SearchOptions options_;
  Plan plan_;
  Bytes absent_identifier_;
  std::vector<Case> seeds_, found_;
};

}  // namespace feeler::survey
