#include "host/report/report.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "host/report/finding_text.hpp"
#include "host/store/learned.hpp"

namespace feeler {
namespace {

using Note = std::function<void(const std::string&)>;

std::string date_of(const Path& file) {
  struct stat status{};
  std::tm parts{};
  if (::stat(file.c_str(), &status) != 0 || ::gmtime_r(&status.st_mtime, &parts) == nullptr) return "";
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::vector<std::pair<std::string, Bytes>> settings_of(const CampaignReader& campaign) {
  std::vector<std::pair<std::string, Bytes>> settings;
  for (const char* name : {"strategy", "alphabet", "prefix", "max-len", "overapprox", "seed"}) {
    if (const auto value = campaign.value(name); value && !value->empty())
      settings.emplace_back(name, *value);
  }
  if (const std::size_t words = campaign.list("dictionary").size(); words != 0)
    settings.emplace_back("dict", count_of(words, "token"));
  return settings;
}

std::vector<ReportedFinding> findings_of(const CampaignReader& campaign, const std::vector<Path>& elf,
                                         const Note& note) {
  std::optional<Symbols> symbols;
  if (!elf.empty()) symbols.emplace();
  for (const Path& file : elf) symbols->add(file);
  const auto site_of = [&](const Finding& finding, bool is_main) {
    if (elf.empty()) {
      if (const auto stored = stored_site(campaign, finding)) return *stored;
      // The board's file is that of its latest firmware, and would give wrong names for another.
      if (!is_main || (!finding.fault.pc && !finding.fault.lr)) return FaultSite{};
    }
    if (!symbols) {
      const std::vector<Bytes> files = campaign.list("elf");
      symbols = load_symbols({files.begin(), files.end()}, note);
    }
    return locate(*symbols, finding.fault);
  };

  const CommandLine board = campaign.list("board-words");
  const auto firmware = campaign.value("firmware");
  const std::vector<Bytes> in_use = campaign.list("firmware-in-use");
  std::vector<ReportedFinding> all;
  for (const auto& [finding, entry] : campaign.findings()) {
    const bool is_current = finding.firmware == firmware || std::ranges::count(in_use, finding.firmware) != 0;
    const CommandLine finder = campaign.list("board-words-" + to_hex(finding.firmware));
    all.push_back({finding, entry, site_of(finding, finding.firmware == firmware),
                   replay_command(is_current && in_use.size() > 1 && !finder.empty() ? finder : board,
                                  campaign.folder() / entry, "feeler"),
                   is_current});
  }
  std::ranges::stable_sort(all, {}, [](const ReportedFinding& each) {
    return std::pair(!each.finding.confirmed, !each.is_current);
  });
  return all;
}

std::vector<QueueEntry> samples_of(std::vector<QueueEntry> queue) {
  constexpr std::size_t most = 30;
  if (queue.size() <= most) return queue;
  std::vector<QueueEntry> samples(most);
  for (std::size_t i = 0; i < most; ++i) samples[i] = std::move(queue[i * (queue.size() - 1) / (most - 1)]);
  return samples;
}

}  // namespace

Report read_report(const Path& folder, const std::vector<Path>& elf, const Note& note) {
  std::error_code missing;
  const Path whole = std::filesystem::canonical(folder, missing);
  const CampaignReader campaign(missing ? folder : whole);
  const auto map = campaign.value("diagnostic-map");
  return {.name = whole.filename(),
          .saved = date_of(whole / "fuzzer_stats"),
          .boards = campaign.list("boards"),
          .rack = read_roster(campaign),
          .dialect = campaign.value("dialect").value_or(""),
          .firmware = campaign.value("firmware").value_or(""),
          .settings = settings_of(campaign),
          .totals = campaign.totals(),
          .progress = campaign.progress(),
          .findings = findings_of(campaign, elf, note),
          .learned = read_learned(campaign),
          .map = map ? decode_map(*map) : std::nullopt,
          .samples = samples_of(campaign.queue())};
}

}  // namespace feeler
