#include "host/report/coverage.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/report/finding_text.hpp"

namespace feeler {

// The names of these members are the keys of the JSON.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodePlace, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reached, count, of)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FunctionCoverage, address, place, blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UntakenBranch, address, place, target, blocks_behind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, firmware, inputs, lines, functions, branches)

namespace {

constexpr const char* coverage_file = "coverage.json";

std::string totals_of(const Coverage& coverage) {
  const auto part = [](Reached reached, const char* noun) {
    return fmt::format("{} of {}", format_count(reached.count), count_of(reached.of, noun));
  };
  return fmt::format("{} reached {}, {} and {}", count_of(coverage.inputs, "input"),
                     part(coverage.entered(), "function"), part(coverage.blocks(), "basic block"),
                     part(coverage.lines, "line"));
}

std::string short_place(const CodePlace& place) { return describe_place(place, Path(place.file).filename()); }

std::string target_of(const UntakenBranch& branch) {
  const bool is_other_line =
      branch.target.file == branch.place.file && branch.target.line != branch.place.line;
  return is_other_line ? fmt::format("line {}", branch.target.line) : fmt::format("{:#010x}", branch.address);
}

/// The largest first.
std::vector<FunctionCoverage> never_entered(std::vector<FunctionCoverage> functions) {
  std::erase_if(functions, [](const FunctionCoverage& each) { return each.blocks.count != 0; });
  std::ranges::stable_sort(functions, std::ranges::greater(),
                           [](const FunctionCoverage& each) { return each.blocks.of; });
  return functions;
}

}  // namespace

std::string describe_coverage(const Coverage& coverage, std::size_t most) {
  std::string text = totals_of(coverage) + "\n";
  const auto list = [&](const char* title, const auto& items, const auto& line_of) {
    if (!items.empty()) text += fmt::format("\n{}:\n", title);
    for (std::size_t i = 0; i < std::min(most, items.size()); ++i) text += "  " + line_of(items[i]) + "\n";
    if (items.size() > most)
      text += fmt::format("  and {} more, which -v lists\n", format_count(items.size() - most));
  };
  list("functions that were never entered", never_entered(coverage.functions),
       [](const FunctionCoverage& each) {
         return fmt::format("{} ({})", short_place(each.place), count_of(each.blocks.of, "block"));
       });
  list("branches where the inputs stopped", coverage.branches, [](const UntakenBranch& each) {
    return fmt::format("{} never went to {} ({} behind it)", short_place(each.place), target_of(each),
                       count_of(each.blocks_behind, "block"));
  });
  return text;
}

Html draw_coverage(const Coverage& coverage) {
  Html branches, missed, entered;
  const auto add = [](Html& rows, const FunctionCoverage& each) {
    rows.add(R"(<tr><td>{}</td><td class="number">{} of {}</td></tr>)", short_place(each.place),
             each.blocks.count, each.blocks.of);
  };
  for (const UntakenBranch& each : coverage.branches) {
    branches.add(R"(<tr><td>{} never went to {}</td><td class="number">{}</td></tr>)",
                 short_place(each.place), target_of(each), each.blocks_behind);
  }
  for (const FunctionCoverage& each : never_entered(coverage.functions)) add(missed, each);
  for (const FunctionCoverage& each : coverage.functions) {
    if (each.blocks.count != 0) add(entered, each);
  }
  Html all = html("<p>{}, on firmware {}.</p>", totals_of(coverage), printable_name(coverage.firmware));
  const auto table = [&](const char* title, const char* figure, const Html& rows) {
    if (rows.empty()) return;
    all.add(
        R"(<details><summary>{}</summary><table><tr><th></th><th class="number">{}</th></tr>{}</table></details>)",
        title, figure, rows);
  };
  table("Branches where the inputs stopped", "Blocks behind it", branches);
  table("Functions that were never entered", "Blocks", missed);
  table("Functions that were entered", "Blocks", entered);
  return all;
}

std::string coverage_json(const Coverage& coverage) {
  return nlohmann::json(coverage).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void store_coverage(const Path& campaign, const Coverage& coverage) {
  write_file_atomically(campaign / coverage_file, coverage_json(coverage) + "\n", campaign / ".coverage");
}

std::optional<Coverage> stored_coverage(const Path& campaign) {
  const Path file = campaign / coverage_file;
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return std::nullopt;
  try {
    return nlohmann::json::parse(read_file(file)).get<Coverage>();
  } catch (const nlohmann::json::exception&) {
    throw UsageError(file.string() + " is damaged", "run `feeler cover` again");
  }
}

}  // namespace feeler
