#include "host/search/survey/survey.hpp"

#include <algorithm>

#include "host/core/flat.hpp"
#include "host/search/sealed.hpp"
#include "host/search/survey/planner.hpp"
#include "host/search/survey_generated.h"

namespace feeler {
namespace {

using survey::Plan;
using survey::Step;
using StoredSteps = std::vector<std::unique_ptr<stored_survey::StepT>>;

StoredSteps store(const std::deque<Step>& steps) {
  StoredSteps stored;
  for (const Step& step : steps) {
    auto& out = *stored.emplace_back(std::make_unique<stored_survey::StepT>());
    out.kind = static_cast<std::uint8_t>(step.kind);
    out.session = step.session;
    out.head = step.head;
    out.from = step.from;
    out.to = step.to;
    out.width = step.width;
  }
  return stored;
}

std::deque<Step> load(const StoredSteps& stored) {
  std::deque<Step> steps;
  for (const auto& in : stored) {
    steps.push_back({static_cast<Step::Kind>(in->kind), in->session, in->head, in->from, in->to, in->width});
  }
  return steps;
}

class Survey final : public Strategy {
 public:
  Survey(const SearchOptions& options, std::unique_ptr<Strategy> general)
      : options_(options), planner_(options), general_(std::move(general)) {}

  std::optional<Query> next() override {
    Plan& plan = planner_.plan();
    if (auto query = next_from(plan.first)) return query;
    if (std::ranges::any_of(steps_, [](const auto& entry) { return entry.second.is_first; }))
      return std::nullopt;
    plan.map.services_done = options_.prefix.empty();
    if (auto query = lead_ <= 0 ? next_from(plan.later) : std::nullopt) return query;
    auto query = general_->next();
    if (!query) return next_from(plan.later);
    general_ids_[next_id_] = query->id;
    query->id = next_id_++;
    return query;
  }

  void take(const Answer& answer) override {
    const auto ran = std::ranges::count_if(answer.results, was_run, &Result::outcome);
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
  const DiagnosticMap* diagnostic_map() const override { return &planner_.plan().map; }

  Bytes save() const override {
    Plan plan = planner_.plan();
    for (const auto& [id, asked] : steps_) put_back(asked, plan);
    stored_survey::SurveyT stored;
    stored.map = encode_map(plan.map);
    stored.first = store(plan.first);
    stored.later = store(plan.later);
    stored.group_size = plan.group_size;
    stored.grouping_tried = plan.grouping_tried;
    stored.general = general_->save();
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(stored_survey::Survey::Pack(builder, &stored));
    return seal(bytes_of(builder), kind(), options_);
  }

  bool restore(ByteView saved) override {
    const auto stored = unpacked<stored_survey::Survey>(unseal(saved, kind(), options_).value_or(""));
    if (!stored) return false;
    auto map = decode_map(stored->map);
    if (!map) return false;
    planner_.plan() = {std::move(*map), load(stored->first), load(stored->later), stored->group_size,
                       stored->grouping_tried};
    if (!general_->restore(stored->general)) seed_from_map();
    return true;
  }

 private:
  struct Asked {
    Step step;
    bool is_first = false;
  };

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
};

}  // namespace

std::unique_ptr<Strategy> make_survey(const SearchOptions& options, std::unique_ptr<Strategy> general) {
  return std::make_unique<Survey>(options, std::move(general));
}

}  // namespace feeler
