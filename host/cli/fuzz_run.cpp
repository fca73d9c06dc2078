#include "host/cli/fuzz_run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "host/report/finding_text.hpp"
#include "host/report/status_screen.hpp"
#include "host/share/nats_journal.hpp"
#include "host/share/sharing.hpp"

namespace feeler {
namespace {

/// After a signal. What is not shared by then is shared by the next run.
constexpr Duration time_to_share = 4500ms;

CommandLine words_for(const Board& board) {
  CommandLine words{board.spec};
  words.insert(words.end(), board.flags.begin(), board.flags.end());
  return words;
}

void remember_boards(CampaignStore& store, const std::vector<Board>& boards) {
  std::vector<std::string> names;
  names.reserve(boards.size());
  for (const Board& board : boards) names.push_back(board.device.name);
  store.set(key::boards, names);
  store.set(key::board_words, words_for(boards.front()));
  store.set(key::elf, {boards.front().elf.begin(), boards.front().elf.end()});
  store.set(key::dialect, boards.front().dialect.name);
}

/// Tells of findings, each with the symbols and the board that go with its firmware.
class FindingTeller {
 public:
  FindingTeller(const FuzzRun& run, CampaignStore& store) : boards_(run.boards), store_(store) {
    for (const Board& board : boards_) {
      if (!symbols_.contains(board.elf))
        symbols_.emplace(board.elf, load_symbols(board.elf, run.options.on_note));
    }
  }

  std::string announcement(const StoredFinding& found, const CampaignStatus& status) {
    const FaultSite site = site_of(found.finding, status);
    store_site(store_, found.finding, site);
    if (const Board* board = board_for(found.finding, status)) {
      store_.set(key::board_words_of(found.finding.firmware), words_for(*board));
    }
    return fmt::format("new {}\n  saved   {}", describe_finding(found.finding, site),
                       printable_name((store_.folder() / found.entry).native()));
  }

  std::string summary(const StoredFinding& found, const CampaignStatus& status) const {
    const auto& [finding, entry] = found;
    const Board* board = board_for(finding, status);
    return describe_finding(finding, stored_site(store_, finding).value_or(site_of(finding, status))) +
           "\n  " +
           (board != nullptr
                ? replay_command(with_flags_for(finding, words_for(*board)), store_.folder() / entry)
                : "on " + describe_firmware(finding.firmware) + ", which no board here runs");
  }

 private:
  /// The board that made the finding, or else one that runs its firmware, if any does.
  const Board* board_for(const Finding& finding, const CampaignStatus& status) const {
    const Board* best = nullptr;
    for (std::size_t i = 0; i < boards_.size(); ++i) {
      const bool is_finder = status.boards[i].name == finding.board;
      if (status.boards[i].firmware == finding.firmware && (best == nullptr || is_finder)) best = &boards_[i];
    }
    return best;
  }

  FaultSite site_of(const Finding& finding, const CampaignStatus& status) const {
    const Board* board = board_for(finding, status);
    return board != nullptr ? locate(symbols_.at(board->elf), finding.fault) : FaultSite{};
  }

  const std::vector<Board>& boards_;
  CampaignStore& store_;
  std::map<std::vector<Path>, Symbols> symbols_;
};

void print_totals(const Campaign& campaign, const CampaignStatus& status, const CampaignStore& store,
                  const std::vector<Board>& boards) {
  const Totals& totals = status.totals;
  if (campaign.is_exhausted()) fmt::print("the search is complete: nothing is left to try\n");
  if (const auto* map = campaign.strategy()->diagnostic_map()) fmt::print("{}", describe(*map));
  fmt::print("{}\n", summarise(totals));
  if (const auto& sent = campaign.requests_sent(); !sent.empty()) {
    fmt::print("{}\n", describe_counts(sent, boards.front().device.wear.budgets));
  }
  if (const std::string framing = campaign.strategy()->learned().framing;
      !framing.empty() && !boards.front().device.framing) {
    fmt::print("inferred from valid inputs: {}\n", framing);
  }
  const Roster roster = read_roster(store);
  if (boards.size() > 1 || (!roster.empty() && !roster.back().host.empty()))
    fmt::print("{}\n", summarise(roster));
  for (const Obstacle& obstacle : status.obstacles) fmt::print("{}\n", describe(obstacle));
  const bool is_told = std::ranges::count(status.obstacles, Obstacle::no_valid_input, &Obstacle::kind) != 0;
  if (!is_told && totals.valid == 0 && totals.executions >= 100'000) {
    fmt::print(
        "no input was complete: `feeler check` tests the verdicts, and -i or -x gives the search a start\n");
  }
}

/// Returns whether a firmware that is in use has a confirmed finding.
bool print_summary(const Campaign& campaign, const CampaignStore& store, const std::vector<Board>& boards,
                   const FindingTeller& teller) {
  const CampaignStatus status = campaign.status();
  if (campaign.strategy() != nullptr) print_totals(campaign, status, store, boards);
  for (const StoredFinding& found : store.findings()) {
    if (campaign.is_current(found.finding.firmware)) fmt::print("\n{}\n", teller.summary(found, status));
  }
  return status.totals.crashes + status.totals.hangs != 0;
}

std::string machine_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

ExitStatus run_fuzz(RealClock& clock, FuzzRun run) {
  CampaignStore store(run.folder);
  remember_boards(store, run.boards);
  if (!run.boards.empty()) run.options.search.framing = run.boards.front().device.framing;
  StatusScreen screen(stdout);
  run.options.on_note = [&](const std::string& note) { screen.say(note); };
  FindingTeller teller(run, store);
  const Campaign* announcing = nullptr;
  run.options.on_finding = [&](const StoredFinding& found) {
    screen.say(teller.announcement(found, announcing->status()));
  };
  Campaign campaign(clock, store, run.options);
  announcing = &campaign;
  for (const Board& board : run.boards) campaign.add_board(board.device);
  std::optional<Sharing> sharing;
  if (run.share) sharing.emplace(campaign, make_nats_journal(clock, *run.share), machine_name());
  screen.say(fmt::format("{} the campaign in {}", store.is_new() ? "starting" : "resuming",
                         printable_name(run.folder.native())));

  Signal wake(clock);
  Time end_by = never;  ///< of the exchange with other hosts
  clock.on_interrupt([&] {
    end_by = end_by == never ? clock.now() + time_to_share : clock.now();
    campaign.stop();
    wake.notify();
  });
  std::optional<Error> failure;
  {
    // Release hooks run after this, and a further Ctrl-C must not reach what is gone by then.
    const std::unique_ptr<RealClock, void (*)(RealClock*)> ignore_interrupts(
        &clock, [](RealClock* real) { real->on_interrupt([] {}); });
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
    companions.reserve(run.companions.size());
    for (const auto& companion : run.companions)
      companions.push_back(watched([&] { companion(campaign, screen); }));
    Task running = watched([&] {
      campaign.run();
      wake.notify();
    });
    Task exchange = sharing ? watched([&] { sharing->run(); }) : Task();
    while (!running.done() || (!exchange.done() && clock.now() < end_by)) {
      if (sharing && running.done()) sharing->finish();
      CampaignStatus status = campaign.status();
      if (sharing) status.sharing = sharing->describe();
      screen.show(status);
      wake.wait_until(clock.now() + 200ms);
    }
    screen.clear();
    if (running.done()) running.join();
    if (exchange.done()) exchange.join();
  }

  const bool found = print_summary(campaign, store, run.boards, teller);
  if (!failure) return found ? ExitStatus::found : ExitStatus::nothing_found;
  if (!found || failure->status() != ExitStatus::link) throw Error(*failure);
  fmt::print(stderr, "feeler: {}\n", printable_text(failure->what()));
  return ExitStatus::found;
}

}  // namespace feeler
