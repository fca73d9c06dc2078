#include "host/search/survey/survey.hpp"

#include <algorithm>

#include "host/search/sealed.hpp"
#include "host/search/survey/planner.hpp"

namespace feeler {
namespace {

using survey::Plan;
using survey::Step;

/// Once the services are mapped, one execution in this many goes below diagnostics, where that is allowed.
constexpr std::ptrdiff_t injection_share = 4;

class Survey final : public Strategy {
 public:
  Survey(const SearchOptions& options, std::unique_ptr<Strategy> general)
      : options_(options), planner_(options), general_(std::move(general)) {
    auto scan = survey::decode_plan(ecu().scan);
    if (!scan || scan->plan.map.protocol != ecu().protocol) return;
    planner_.start_from(std::move(scan->plan));
    needs_seeds_ = true;
  }

  std::optional<Query> next() override {
    Plan& plan = planner_.plan();
    if (std::exchange(needs_seeds_, false)) seed_from_map();
    if (auto query = next_from(plan.first)) return query;
    if (std::ranges::any_of(steps_, [](const auto& entry) { return entry.second.is_first; }))
      return std::nullopt;
    plan.map.services_done = options_.prefix.empty();
    if (ecu().injection && options_.prefix.empty() &&
        (ecu().openings.empty() || since_injection_ >= injection_share - 1))
      return next_injection();
    if (auto query = lead_ <= 0 ? next_from(plan.later) : std::nullopt) return query;
    auto query = general_->next();
    if (!query) return next_from(plan.later);
    general_ids_[next_id_] = query->id;
    query->id = next_id_++;
    return query;
  }

  void take(const Answer& answer) override {
    const auto ran = std::ranges::count_if(answer.results, was_run, &Result::outcome);
    if (injection_ids_.erase(answer.query.id) > 0) return;
    if (planner_.plan().map.services_done) since_injection_ += std::max<std::ptrdiff_t>(ran, 1);
    if (const auto step = steps_.extract(answer.query.id)) {
      if (!step.mapped().is_first) lead_ += ran;
      planner_.learn(step.mapped().step, answer);
      for (const Case& seed : planner_.take_seeds()) general_->add_seed(seed);
      return;
    }
    // A query that the guard refuses whole still uses a turn.
    lead_ = planner_.plan().later.empty() ? 0 : lead_ - std::max<std::ptrdiff_t>(ran, 1);
    planner_.overhear(answer);
    Answer own = answer;
    own.query.id = general_ids_.extract(answer.query.id).mapped();
    general_->take(own);
  }

  void take_back(const Query& query) override {
    if (injection_ids_.erase(query.id) > 0) return;
    if (const auto step = steps_.extract(query.id)) return put_back(step.mapped(), planner_.plan());
    Query own = query;
    own.id = general_ids_.extract(query.id).mapped();
    general_->take_back(own);
  }

  void add_seed(const Case& seed) override { general_->add_seed(seed); }
  void add_token(const Bytes& token) override { general_->add_token(token); }

  std::vector<Case> take_valid() override {
    std::vector<Case> found = planner_.take_valid();
    std::ranges::move(general_->take_valid(), std::back_inserter(found));
    std::erase_if(found,
                  [&](const Case& valid) { return !kept_.emplace(valid.setup, valid.input()).second; });
    return found;
  }

  SearchProgress progress() const override {
    SearchProgress progress = general_->progress();
    if (!steps_.empty()) progress.prefix = steps_.begin()->second.step.head;
    return progress;
  }

  Learned learned() const override { return general_->learned(); }
  const DiagnosticMap* diagnostic_map() const override {
    return ecu().openings.empty() ? nullptr : &planner_.plan().map;
  }

  Bytes save() const override {
    Plan plan = planner_.plan();
    for (const auto& [id, asked] : steps_) put_back(asked, plan);
    return seal(encode(survey::SavedPlan{std::move(plan), general_->save()}), kind(), options_);
  }

  bool restore(ByteView saved) override {
    auto stored = survey::decode_plan(unseal(saved, kind(), options_).value_or(""));
    if (!stored) return false;
    planner_.plan() = std::move(stored->plan);
    planner_.plan().openings = ecu().openings;
    needs_seeds_ = !general_->restore(stored->general);
    return true;
  }

 private:
  struct Asked {
    Step step;
    bool is_first = false;
  };

  const DiagnosticInfo& ecu() const { return *options_.device.diagnostics; }

  /// Mostly outside the default session, where a reboot shows, and never after a set-up that wears the ECU.
  Query next_injection() {
    Plan& plan = planner_.plan();
    const std::uint64_t number = plan.injections++;
    std::vector<Setup> setups;
    for (const SessionMap& session : plan.map.sessions) {
      const auto is_plain = [](const Bytes& step) { return byte_at(step, 0) == sid::session_control; };
      if (!session.setup.empty() && std::ranges::all_of(session.setup, is_plain))
        setups.push_back(session.setup);
    }
    Query query = Query::single(ecu().injection(stable_hash(std::to_string(number), options_.seed)));
    // A change of session costs several requests, so each gets a run of injections.
    const std::uint64_t run = number / 16;
    if (!setups.empty() && run % 4 != 3) query.setup = setups[(run - run / 4) % setups.size()];
    query.id = next_id_++;
    injection_ids_.insert(query.id);
    since_injection_ -= injection_share - 1;
    return query;
  }

  static void put_back(const Asked& asked, Plan& plan) {
    (asked.is_first ? plan.first : plan.later).push_front(asked.step);
  }

  std::optional<Query> next_from(std::deque<Step>& queue) {
    while (!queue.empty()) {
      Step step = planner_.take_from(queue);
      Query query = planner_.query_of(step);
      if (query.candidates.empty()) continue;
      query.id = next_id_++;
      steps_[query.id] = {std::move(step), &queue == &planner_.plan().first};
      return query;
    }
    return std::nullopt;
  }

  void seed_from_map() {
    for (const SessionMap& session : planner_.plan().map.sessions) {
      for (const auto& [key, entry] : session.entries) {
        if (entry.access == MapEntry::Access::accepted) general_->add_seed({session.setup, entry.example});
      }
    }
  }

  /// With other sessions, or a guard that allows more, there is more to map.
  std::string kind() const {
    std::string kind = "survey 1";
    for (const Bytes& opening : options_.device.diagnostics->openings) kind += " " + to_hex(opening);
    for (const Setup& setup : options_.device.setups) kind += " " + title_of({.setup = setup});
    return kind;
  }

  SearchOptions options_;
  survey::Planner planner_;
  std::unique_ptr<Strategy> general_;
  std::uint64_t next_id_ = 1;
  std::map<std::uint64_t, Asked> steps_;
  std::map<std::uint64_t, std::uint64_t> general_ids_;
  std::set<std::pair<Setup, Input>> kept_;
  /// How many more requests the survey's later steps have had than the general strategy.
  std::ptrdiff_t lead_ = 0;
  std::set<std::uint64_t> injection_ids_;
  std::ptrdiff_t since_injection_ = 0;  ///< executions that have not yet earned one
  bool needs_seeds_ = false;            ///< the general strategy has not seen the map
};

}  // namespace

std::unique_ptr<Strategy> make_survey(const SearchOptions& options, std::unique_ptr<Strategy> general) {
  return std::make_unique<Survey>(options, std::move(general));
}

}  // namespace feeler
