#include "host/cli/fuzz_run.hpp"

#include <fmt/core.h>

#include "host/report/finding_text.hpp"
#include "host/report/status_screen.hpp"

namespace feeler {
namespace {

CommandLine words_for(const Board& board) {
  CommandLine words{board.spec};
  words.insert(words.end(), board.flags.begin(), board.flags.end());
  return words;
}

void remember_boards(CampaignStore& store, const std::vector<Board>& boards) {
  std::vector<std::string> names;
  names.reserve(boards.size());
  for (const Board& board : boards) names.push_back(board.device.name);
  store.set_list("boards", names);
  store.set_list("board-words", words_for(boards.front()));
  store.set_list("elf", {boards.front().elf.begin(), boards.front().elf.end()});
  store.set_value("dialect", boards.front().dialect);
}

/// Returns whether this firmware has a confirmed finding.
bool print_summary(const Campaign& campaign, const CampaignStore& store, const Board& board,
                   const Symbols& symbols) {
  const Totals totals = campaign.status().totals;
  if (campaign.is_exhausted()) fmt::print("the search is complete: nothing is left to try\n");
  if (const auto* map = campaign.strategy()->diagnostic_map()) fmt::print("{}", describe(*map));
  fmt::print("{}\n", summarise(totals));
  if (const std::string framing = campaign.strategy()->learned().framing;
      !framing.empty() && !board.framing) {
    fmt::print("inferred from valid inputs: {}\n", framing);
  }
  if (totals.valid == 0 && totals.executions >= 100'000) {
    fmt::print(
        "no input was complete: `feeler check` tests the verdicts, and -i or -x gives the search a start\n");
  }
  for (const auto& [finding, entry] : store.findings()) {
    if (finding.firmware != store.value("firmware")) continue;
    fmt::print(
        "\n{}\n  {}\n",
        describe_finding(finding, stored_site(store, finding).value_or(locate(symbols, finding.fault))),
        replay_command(words_for(board), store.folder() / entry));
  }
  return totals.crashes + totals.hangs != 0;
}

}  // namespace

ExitStatus run_fuzz(RealClock& clock, FuzzRun run) {
  CampaignStore store(run.folder);
  remember_boards(store, run.boards);
  if (!run.boards.empty()) run.options.search.framing = run.boards.front().framing;
  StatusScreen screen(stdout);
  run.options.on_note = [&](const std::string& note) { screen.say(note); };
  const Symbols symbols = load_symbols(run.boards.front().elf, run.options.on_note);
  run.options.on_finding = [&](const StoredFinding& found) {
    const FaultSite site = locate(symbols, found.finding.fault);
    store_site(store, found.finding, site);
    screen.say(fmt::format("new {}\n  saved   {}", describe_finding(found.finding, site),
                           printable_name((run.folder / found.entry).native())));
  };
  Campaign campaign(clock, store, run.options);
  for (const Board& board : run.boards) campaign.add_board(board.device);
  screen.say(fmt::format("{} the campaign in {}", store.is_new() ? "starting" : "resuming",
                         printable_name(run.folder.native())));

  // A second Ctrl-C need not wait for a board: the last checkpoint is at most seconds old.
  Signal wake(clock);
  unsigned interrupts = 0;
  clock.on_interrupt([&] {
    ++interrupts;
    campaign.stop();
    wake.notify();
  });
  std::optional<Error> failure;
  {
    const auto watched = [&](const std::function<void()>& body) {
      return clock.spawn([&, body] {
        try {
          body();
        } catch (const Error& error) {
          if (!failure) failure = error;
          campaign.stop();
        }
      });
    };
    std::vector<Task> companions;
    for (const auto& companion : run.companions)
      companions.push_back(watched([&] { companion(campaign, screen); }));
    Task running = watched([&] {
      campaign.run();
      wake.notify();
    });
    while (!running.done() && interrupts < (campaign.strategy() != nullptr ? 2 : 1)) {
      screen.show(campaign.status());
      wake.wait_until(clock.now() + 200ms);
    }
    screen.clear();
    if (running.done()) running.join();
  }
  clock.on_interrupt([] {});

  const bool found =
      campaign.strategy() != nullptr && print_summary(campaign, store, run.boards.front(), symbols);
  if (!failure) return found ? ExitStatus::found : ExitStatus::nothing_found;
  if (!found || failure->status() != ExitStatus::link) throw Error(*failure);
  fmt::print(stderr, "feeler: {}\n", printable_text(failure->what()));
  return ExitStatus::found;
}

}  // namespace feeler
