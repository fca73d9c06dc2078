#include "host/share/shared_findings.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::string_view at = " @ ";
/// Each step becomes a file.
constexpr std::size_t most_steps = 4096;
constexpr std::size_t most_boards = 1024;

void rename_boards(Finding& finding, const std::function<void(std::string&)>& rename) {
  rename(finding.board);
  for (auto* boards : {&finding.also_on, &finding.not_on}) {
    std::ranges::for_each(*boards, rename);
    std::ranges::sort(*boards);
  }
}

bool names(const Finding& finding, const std::string& board) {
  return finding.board == board || std::ranges::count(finding.also_on, board) != 0 ||
         std::ranges::count(finding.not_on, board) != 0;
}

}  // namespace

Finding for_other_hosts(Finding finding, const Roster& own_boards, const std::string& host) {
  rename_boards(finding, [&](std::string& board) {
    const bool is_own =
        board.find(at) == std::string::npos || std::ranges::count(own_boards, board, &BoardRecord::name) != 0;
    if (is_own) board.append(at).append(host);
  });
  if (encode_finding(finding).size() > largest_message / 2) finding.original.clear();
  return finding;
}

std::uint64_t news_value_of(const Finding& finding) {
  Sequence seen = finding.also_on;
  // Hosts keep no list of the boards on which a fault came only once.
  if (finding.confirmed || finding.is_board_fault()) seen.push_back(finding.board);
  std::ranges::sort(seen);
  std::uint64_t hash = stable_hash(finding.signature, stable_hash(finding.firmware));
  for (const Sequence& part : {finding.reproducer.messages(), seen, finding.not_on})
    hash = stable_hash(encode_inputs(part), hash);
  return hash;
}

std::optional<Finding> unpack_finding(const SharedItem& item, const std::string& sender) {
  auto finding = decode_finding(item.content);
  if (!finding || (finding->reproducer.inputs.empty() && (finding->confirmed || !finding->not_on.empty())) ||
      finding->reproducer.messages().size() > most_steps ||
      finding->also_on.size() + finding->not_on.size() > most_boards) {
    return std::nullopt;
  }
  rename_boards(*finding, [&](std::string& board) {
    if (board.find(at) == std::string::npos) board.append(at).append(sender);
  });
  // Joining tidies the lists of boards, and makes `confirmed` agree with them.
  return joined(*finding, *finding);
}

Finding for_this_host(Finding finding, const FindingRegistry& findings, const std::string& host) {
  const FindingRegistry::Entry* ours = findings.find(finding);
  const std::string suffix = std::string(at) + host;
  rename_boards(finding, [&](std::string& board) {
    if (ours == nullptr || !board.ends_with(suffix)) return;
    const std::string short_name = board.substr(0, board.size() - suffix.size());
    if (names(ours->finding, short_name)) board = short_name;
  });
  return finding;
}

}  // namespace feeler
