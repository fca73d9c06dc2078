#include "analysis/seeds/arguments.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace feeler::analysis {
namespace {

constexpr const char* remedy = "see feeler seeds --help";
/// Each byte is a Variable.
constexpr std::int64_t longest_input = 4096;

std::size_t number_of(const std::string& name, const std::string& text, std::int64_t most) {
  const auto number = parse_integer(text);
  if (!number || *number < 1 || *number > most)
    throw UsageError(name + " takes a number from 1 to " + std::to_string(most), remedy);
  return *number;
}

void take(Arguments& arguments, const std::string& name, const std::string& value) {
  AnalysisOptions& options = arguments.options;
  if (name == "-o" || name == "--output") {
    arguments.output = value;
  } else if (name == "--run") {
    arguments.run = value;
  } else if (name == "--entry") {
    arguments.sources.entry = value;
  } else if (name == "--time") {
    arguments.time = parse_duration(value, name);
  } else if (name == "--max-len") {
    options.max_len = number_of(name, value, longest_input);
  } else if (name == "--count") {
    options.path_count = number_of(name, value, 10'000);
  } else if (name == "--paths") {
    const std::vector<std::string> kinds{"intra", "inter", "ii"};
    if (std::ranges::count(kinds, value) == 0)
      throw UsageError("--paths does not take " + quote(value), suggest(value, kinds));
    options.kind = value == "intra" ? PathKind::intra : value == "inter" ? PathKind::inter : PathKind::ii;
  } else {
    throw UsageError("unknown option " + quote(name + " " + value), remedy);
  }
}

}  // namespace

Arguments parse_arguments(const CommandLine& words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      arguments.sources.flags.assign(word + 1, words.end());
      break;
    }
    if (*word == "--json") {
      arguments.json = true;
    } else if (*word == "--stream") {
      arguments.stream = true;
    } else if (*word == "--paths-only") {
      arguments.options.paths_only = true;
    } else if (!word->starts_with('-')) {
      arguments.sources.files.emplace_back(*word);
    } else if (word + 1 == words.end()) {
      throw UsageError(quote(*word) + " is unknown, or needs a value", remedy);
    } else {
      take(arguments, word[0], word[1]);
      ++word;
    }
  }
  if (arguments.output.empty() && arguments.run.empty() && !arguments.stream)
    throw UsageError("there is no -o DIR", remedy);
  return arguments;
}

}  // namespace feeler::analysis
