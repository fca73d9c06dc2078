#include "host/report/report.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.hpp"
#include "host/report/coverage.hpp"
#include "host/report/finding_text.hpp"
#include "host/store/learned.hpp"
#include "host/store/obstacles.hpp"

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
  for (const key::Text& key : {key::strategy, key::alphabet, key::prefix}) {
    if (const auto text = campaign.get(key); text && !text->empty()) settings.emplace_back(key.name, *text);
  }
  for (const key::Number& key : {key::max_len, key::overapprox, key::seed}) {
    if (const auto number = campaign.get(key)) settings.emplace_back(key.name, std::to_string(*number));
  }
  if (const std::size_t words = campaign.get(key::dictionary).size(); words != 0)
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
      const std::vector<Bytes> files = campaign.get(key::elf);
      symbols = load_symbols({files.begin(), files.end()}, note);
    }
    return locate(*symbols, finding.fault);
  };

  const CommandLine board = campaign.get(key::board_words);
  const auto firmware = campaign.get(key::firmware);
  const std::vector<Bytes> in_use = campaign.get(key::firmware_in_use);
  std::vector<ReportedFinding> all;
  for (const auto& [finding, entry] : campaign.findings()) {
    const bool is_current = finding.firmware == firmware || std::ranges::count(in_use, finding.firmware) != 0;
    const CommandLine finder = campaign.get(key::board_words_of(finding.firmware));
    all.push_back(
        {finding, entry, site_of(finding, finding.firmware == firmware),
         replay_command(
             with_flags_for(finding, is_current && in_use.size() > 1 && !finder.empty() ? finder : board),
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

std::optional<Coverage> coverage_of(const Path& folder, const Note& note) {
  try {
    return stored_coverage(folder);
  } catch (const UsageError& error) {
    note(error.what());
    return std::nullopt;
  }
}

}  // namespace

Report read_report(const Path& folder, const std::vector<Path>& elf, const Note& note) {
  std::error_code missing;
  const Path whole = std::filesystem::canonical(folder, missing);
  const CampaignReader campaign(missing ? folder : whole);
  const auto map = campaign.get(key::diagnostic_map());
  return {.name = whole.filename(),
          .saved = date_of(whole / "fuzzer_stats"),
          .boards = campaign.get(key::boards),
          .rack = read_roster(campaign),
          .dialect = campaign.get(key::dialect).value_or(""),
          .firmware = campaign.get(key::firmware).value_or(""),
          .settings = settings_of(campaign),
          .totals = campaign.totals(),
          .progress = campaign.progress(),
          .findings = findings_of(campaign, elf, note),
          .obstacles = read_obstacles(campaign),
          .learned = read_learned(campaign),
          .map = map ? decode_map(*map) : std::nullopt,
          .samples = samples_of(campaign.queue()),
          .coverage = coverage_of(whole, note)};
}

}  // namespace feeler
