// feeler demo: the whole job, on a virtual board that is part of this program.
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "host/cli/commands.hpp"
#include "host/cli/fuzz_run.hpp"
#include "host/report/finding_text.hpp"

namespace feeler {
namespace {

constexpr Duration longest_demo = 2min;

/// It stays, so that the replay command works.
Path new_folder() {
  std::string path = std::filesystem::temp_directory_path() / "feeler-demo-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    throw UsageError(fmt::format("cannot make {}: {}", path, std::strerror(errno)), "give a folder with -o");
  }
  return path;
}

ExitStatus demo(RealClock& clock, const std::string& output) {
  const Path folder = output.empty() ? new_folder() : Path(output);
  const std::string url = "exec:" + shell_join({own_program(), "serve", "demo", "--stdio"});
  FuzzRun run{
      .boards = {load_board(clock, url)}, .folder = folder, .options = {.limits = {.time = longest_demo}}};
  run.companions.emplace_back([&](Campaign& campaign, StatusScreen&) {
    while (campaign.strategy() == nullptr || campaign.status().totals.crashes == 0) clock.sleep_for(20ms);
    campaign.stop();
  });
  fmt::print(
      "This virtual board runs a thermostat's command parser, which has bugs. feeler has no seeds, no\n"
      "source and no coverage: it only hears whether each input is complete, incomplete or incorrect.\n\n");
  run_fuzz(clock, std::move(run));

  for (const auto& [finding, entry] : CampaignReader(folder).findings()) {
    if (!finding.confirmed || finding.fault.outcome() != Outcome::crash) continue;
    fmt::print(
        "\nThe valid commands that it found are in {}. For your own board, start with `feeler init`.\n"
        "To replay the crash:\n  {}\n",
        (folder / "queue").string(), replay_command({url}, folder / entry));
    return ExitStatus::nothing_found;
  }
  throw LinkError("the demo ended before it found a crash", "run it again with the same -o to carry on");
}

}  // namespace

Command demo_command() {
  const auto output = std::make_shared<std::string>();
  Command command{.name = "demo",
                  .summary = "Find a bug on a built-in virtual board; needs no hardware",
                  .run = [output](RealClock& clock) { return demo(clock, *output); }};
  command.text("-o,--output", "DIR", "The campaign's folder. Default: a new one in the temporary folder",
               *output);
  return command;
}

}  // namespace feeler
