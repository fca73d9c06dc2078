#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/seeds/report.hpp"

namespace feeler::analysis {
namespace {

using Json = nlohmann::ordered_json;

Json file_of(const Bytes& input) { return input.empty() ? Json() : Json(file_name_of(input)); }

Json path_of(const Report& report, const RarePath& path) {
  Json lines = Json::array();
  for (const CodeId at : rare_branches_of(report, path)) lines.push_back(report.program.where(at));
  const std::string reason = reason_of(report.program, path);
  return {{"probability", std::exp2(-path.rarity)},
          {"bits", path.rarity},
          {"entered", path.entered},
          {"skipped", path.skipped},
          {"lines", lines},
          {"seed", file_of(path.input)},
          {"hex", reason.empty() ? Json(to_hex(path.input)) : Json()},
          {"reason", reason.empty() ? Json() : Json(reason)}};
}

}  // namespace

std::string as_json(const Report& report) {
  const Analysis& analysis = report.analysis;
  const Coverage coverage = coverage_of(report);
  Json json{{"entry", report.program.functions[report.program.entry].name},
            {"target", report.program.target.triple},
            {"seconds", to_seconds(report.time)},
            {"cpu_seconds", to_seconds(report.cpu_time)},
            {"runs", analysis.runs},
            {"exhausted", analysis.is_exhausted},
            {"replaced_paths", analysis.replaced_paths},
            {"branches", {{"counted", analysis.weights.counted}, {"estimated", analysis.weights.estimated}}},
            {"outcomes", {{"covered", coverage.covered}, {"all", coverage.all}}},
            {"functions", coverage.functions}};
  for (const char* list : {"paths", "seeds", "faults", "assumptions"}) json[list] = Json::array();
  for (const RarePath& path : analysis.paths) json["paths"].push_back(path_of(report, path));
  for (const Seed& seed : analysis.seeds) {
    const std::string hex = to_hex(seed.input);
    if (!seed.input.empty())
      json["seeds"].push_back({{"seed", file_of(seed.input)}, {"hex", hex}, {"new_edges", seed.new_edges}});
    if (!seed.fault) continue;
    json["faults"].push_back({{"what", seed.fault->what},
                              {"where", report.program.where(seed.fault->at)},
                              {"seed", file_of(seed.input)},
                              {"hex", hex}});
  }
  for (const Assumption& assumption : analysis.assumptions) {
    json["assumptions"].push_back(
        {{"kind", name_of(assumption.kind)}, {"what", assumption.what}, {"where", assumption.where}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace feeler::analysis
