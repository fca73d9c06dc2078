#include "host/cli/seed_source.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "host/report/status_screen.hpp"

namespace feeler {
namespace {

Path find_analysis() {
  std::vector<Path> folders{own_program().parent_path()};
  const char* variable = std::getenv("PATH");
  std::istringstream path(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(path, folder, ':');) folders.emplace_back(folder);
  for (const Path& folder : folders) {
    if (Path program = folder / "feeler-seeds"; folder.is_absolute() && ::access(program.c_str(), X_OK) == 0)
      return program;
  }
  throw UsageError("the analysis of sources needs feeler-seeds, which is neither beside feeler nor on PATH",
                   "install the package of that name or run ./dev build; or make the seeds on another "
                   "machine and give them with -i");
}

CommandLine stream_options(std::optional<std::uint64_t> max_len) {
  CommandLine options{"--stream", "--time", "1h"};
  if (max_len)
    options.insert(options.end(),
                   {"--max-len", std::to_string(std::clamp<std::uint64_t>(*max_len, 1, longest_seed))});
  return options;
}

}  // namespace

CommandLine analysis_command(const SourceArguments& sources, const CommandLine& options) {
  CommandLine command{find_analysis().string()};
  for (const std::string& file : sources.files) command.push_back(file.starts_with('-') ? "./" + file : file);
  if (!sources.entry.empty()) command.insert(command.end(), {"--entry", sources.entry});
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), sources.flags.begin(), sources.flags.end());
  return command;
}

SeedSource::SeedSource(RealClock& clock, const SourceArguments& sources, std::optional<std::uint64_t> max_len)
    : clock_(clock), process_(clock, analysis_command(sources, stream_options(max_len))) {
  if (next_line() == "ready") {
    fmt::print(stderr, "{}", process_.take_errors());
    return;
  }
  const auto end = process_.wait(clock_.now() + 10s);
  std::string errors = process_.take_errors();
  if (errors.starts_with("feeler: ")) errors.erase(0, errors.find(' ') + 1);
  while (errors.ends_with('\n')) errors.pop_back();
  throw UsageError(errors.empty() && end ? "feeler-seeds " + end->describe() : errors, "");
}

std::optional<std::string> SeedSource::next_line() {
  try {
    while (received_.find('\n') == received_.npos) received_ += process_.stream().read(never);
  } catch (const LinkError&) {
    return std::nullopt;
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

void SeedSource::feed(Campaign& campaign, StatusScreen& screen) {
  std::uint64_t count = 0;
  while (const auto line = next_line()) {
    const auto seed = line->starts_with("seed ") ? from_hex(std::string_view(*line).substr(5)) : std::nullopt;
    if (!seed) continue;
    campaign.add_seed({{}, *seed});
    if (++count == 1) screen.say("seeds from the sources are coming in");
  }
  const auto end = process_.wait(clock_.now() + 10s);
  if (end && !end->succeeded()) {
    screen.say(fmt::format("feeler-seeds {}{}; the campaign goes on", end->describe(),
                           last_words(process_.take_errors())));
  }
  screen.say(fmt::format("the analysis of the sources has ended, with {}", count_of(count, "seed")));
}

}  // namespace feeler
