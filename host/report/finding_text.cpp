#include "host/report/finding_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace feeler {
namespace {

/// "feeler" if that is how the shell finds this program, and otherwise its path.
std::string program_name() {
  const Path self = own_program();
  const char* search_path = std::getenv("PATH");
  for (std::string_view rest = search_path != nullptr ? search_path : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    std::error_code ignored;
    const Path candidate = Path(folder) / "feeler";
    if (std::filesystem::exists(candidate, ignored)) {
      return std::filesystem::equivalent(candidate, self, ignored) ? "feeler" : self.string();
    }
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  return self;
}

std::string show(const Input& input) {
  const auto plain = std::ranges::count_if(input, [](char c) { return c >= ' ' && c <= '~'; });
  if (static_cast<std::size_t>(plain) * 2 > input.size() || input.empty()) return quote(input, 100);
  return to_hex(input.substr(0, 32), " ") + (input.size() > 32 ? " ..." : "");
}

}  // namespace

std::string describe_finding(const Finding& finding) {
  constexpr std::size_t most_shown = 8;
  std::string text = fmt::format("{}{}: {}, ", finding.confirmed ? "" : "unconfirmed ",
                                 name_of(finding.fault.outcome()), finding.fault.describe());
  text += finding.attempts == 0 ? "not reproduced"
                                : fmt::format("reproduced {} of {}", finding.reproduced, finding.attempts);
  const Sequence steps = finding.steps();
  for (std::size_t i = 0; i < std::min(steps.size(), most_shown); ++i) {
    text += fmt::format("\n  {:<8}{} ({})", i < finding.context.size() ? "set-up" : "input", show(steps[i]),
                        count_of(steps[i].size(), "byte"));
  }
  if (steps.size() > most_shown) text += fmt::format("\n  and {} more", steps.size() - most_shown);
  return text;
}

std::string replay_command(const CommandLine& board, const Path& entry) {
  CommandLine words{program_name(), "replay"};
  words.insert(words.end(), board.begin(), board.end());
  words.push_back(entry);
  return shell_join(words);
}

}  // namespace feeler
