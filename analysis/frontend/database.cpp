#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analysis/frontend/units.hpp"
#include "base/error.hpp"

namespace feeler::analysis {
namespace {

Unit unit_of(const nlohmann::json& entry, const Path& database) {
  CommandLine words = entry.contains("arguments") ? entry.at("arguments").get<CommandLine>()
                                                  : split_words(entry.at("command").get<std::string>());
  while (!words.empty() && Path(words[0]).filename().string().ends_with("ccache")) words.erase(words.begin());
  Unit unit;
  unit.folder = std::filesystem::absolute(database).parent_path() / entry.value("directory", ".");
  unit.file = (unit.folder / entry.at("file").get<std::string>()).lexically_normal();
  if (!words.empty()) {
    unit.compiler = words[0];
    unit.flags.assign(words.begin() + 1, words.end());
  }
  return unit;
}

}  // namespace

std::vector<Unit> read_database(const Path& path) {
  const std::string remedy = "write it again, with CMAKE_EXPORT_COMPILE_COMMANDS or bear";
  std::vector<Unit> units;
  try {
    const auto entries = nlohmann::json::parse(read_file(path));
    if (!entries.is_array()) throw UsageError(path.string() + " is not a list of compile commands", remedy);
    std::set<Path> seen;
    for (const auto& entry : entries) {
      Unit unit = unit_of(entry, path);
      if (unit.file.extension() == ".c" && seen.insert(unit.file).second) units.push_back(std::move(unit));
    }
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    throw UsageError(fmt::format("{}: {}", path.string(), escape(what.substr(what.find(' ') + 1))), remedy);
  }
  if (units.empty()) throw UsageError(path.string() + " lists no C file", "only C can be analysed");
  return units;
}

}  // namespace feeler::analysis
