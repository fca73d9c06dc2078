// Decides what a survey asks next, from what the ECU has answered.
#pragma once

#include <utility>

#include "host/search/strategy.hpp"
#include "host/search/survey/plan.hpp"

namespace feeler::survey {

class Planner {
 public:
  explicit Planner(const SearchOptions& options);

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }

  /// Goes on from a scan's plan, which may have been made with another guard and other sessions.
  void start_from(Plan scanned);

  /// Takes the next step off one of the plan's queues, which is not empty.
  Step take_from(std::deque<Step>& queue);
  /// How many identifiers each request of a step over identifiers holds.
  std::uint32_t width_of(const Step& step) const;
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
  void plan_listed_sessions();
  void add_session(const Setup& setup);
  void follow_session(std::uint32_t from, const Bytes& request);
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
