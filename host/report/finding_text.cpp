#include "host/report/finding_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/printable.hpp"

namespace feeler {
namespace {

/// From the current folder, if the file is below it.
std::string nearby(const Path& file) {
  std::error_code ignored;
  const Path relative = file.lexically_relative(std::filesystem::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? file : relative;
}

std::string site_lines(const Fault& fault, const FaultSite& site) {
  std::string text;
  const auto add = [&](const char* label, const std::string& value) {
    text += fmt::format("\n  {:<8}{}", label, value);
  };
  const std::vector<std::string> callers = describe_callers(fault);
  if (const std::string lead = describe_lead(site); !lead.empty() && (site.at || callers.empty()))
    add(site.at ? "in" : "from", lead);
  for (const std::string& caller : callers) add("from", caller);
  for (const std::string& phrase : explain_status(site.machine, fault)) add("cause", phrase);
  if (fault.address && fault.address != fault.pc) add("address", fmt::format("{:#010x}", *fault.address));
  return text;
}

/// What kind of error it was. The whole report is in the log.
std::string sanitizer_line(const Finding& finding) {
  if (finding.fault.cause != Fault::Cause::sanitizer) return "";
  for (const std::string_view mark : {"ERROR: AddressSanitizer: ", ": runtime error: "}) {
    const std::size_t at = finding.log.rfind(mark);
    if (at == std::string::npos) continue;
    const std::string rest = finding.log.substr(at + mark.size());
    const std::size_t end = std::min(rest.find('\n'), rest.find(" on address "));
    return fmt::format("\n  {:<8}{}", "cause", printable_name(rest.substr(0, end)));
  }
  return "";
}

}  // namespace

std::string describe_lead(const FaultSite& site) {
  const auto& place = site.at ? site.at : site.link;
  return place ? describe_place(*place, nearby(place->file)) : "";
}

std::vector<std::string> describe_callers(const Fault& fault) {
  std::vector<std::string> lines;
  for (std::size_t i = 1; i < fault.backtrace.size(); ++i) {
    const auto& [address, place] = fault.backtrace[i];
    lines.push_back(place.function.empty() ? fmt::format("{:#010x}", address)
                                           : describe_place(place, nearby(place.file)));
  }
  return lines;
}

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

std::string show_input(const Input& input) {
  const auto plain = std::ranges::count_if(input, [](char c) { return c >= ' ' && c <= '~'; });
  if (static_cast<std::size_t>(plain) * 2 > input.size() || input.empty()) return quote(input, 100);
  return to_hex(input.substr(0, 32), " ") + (input.size() > 32 ? " ..." : "");
}

std::string describe_place(const CodePlace& place, const std::string& file) {
  std::string text = place.function;
  if (!file.empty()) text += " at " + file + (place.line != 0 ? fmt::format(":{}", place.line) : "");
  if (!place.inlined_in.empty()) text += ", inlined in " + place.inlined_in;
  return printable_name(text);
}

std::string describe_witnesses(const Finding& finding) {
  const auto list = [](const char* lead, const std::vector<std::string>& boards) {
    std::string text;
    for (const std::string& board : boards) text += (text.empty() ? lead : ", ") + printable_name(board);
    return text;
  };
  const std::string others = list(", also on ", finding.also_on) + list(", but not on ", finding.not_on);
  return others.empty() ? "" : " on " + printable_name(finding.board) + others;
}

std::string describe_nature(const Finding& finding) {
  if (finding.is_unexamined) return "seen, and not examined yet; resume the campaign to finish that";
  // Until a fault has been traced, its inputs are kept as they were sent, wherever it lies.
  if (finding.needs_fix_up && finding.confirmed) return "the fault is in the shim's fix_up hook";
  if (finding.is_leak()) return "a leak: the device goes down once this input has run often enough";
  if (finding.confirmed && finding.reproduced < finding.attempts)
    return "intermittent: a replay may need --repeat";
  return "";
}

CommandLine with_flags_for(const Finding& finding, CommandLine board) {
  if (finding.needs_fix_up) board.emplace_back("--fix-up");
  return board;
}

std::string describe_finding(const Finding& finding, const FaultSite& site) {
  constexpr std::size_t most_shown = 8;
  const char* kind = finding.confirmed          ? ""
                     : finding.is_board_fault() ? "board fault, not a firmware "
                                                : "unconfirmed ";
  std::string text =
      fmt::format("{}{}: {}, ", kind, name_of(finding.fault.outcome()), finding.fault.describe());
  text += finding.attempts == 0 ? "not reproduced"
                                : fmt::format("reproduced {} of {}", finding.reproduced, finding.attempts);
  text += describe_witnesses(finding);
  text += site_lines(finding.fault, site) + sanitizer_line(finding);
  if (const std::string nature = describe_nature(finding); !nature.empty()) text += "\n  note    " + nature;
  Sequence steps = finding.reproducer.messages();
  if (finding.is_leak()) steps.resize(finding.reproducer.setup.size() + 1);
  for (std::size_t i = 0; i < std::min(steps.size(), most_shown); ++i) {
    text += fmt::format("\n  {:<8}{} ({})", i < finding.reproducer.setup.size() ? "set-up" : "input",
                        show_input(steps[i]), count_of(steps[i].size(), "byte"));
  }
  if (finding.is_leak()) text += ", " + count_of(finding.reproducer.inputs.size(), "time");
  if (steps.size() > most_shown) text += fmt::format("\n  and {} more", steps.size() - most_shown);
  return text;
}

std::string replay_command(const CommandLine& board, const Path& entry, const std::string& program) {
  CommandLine words{program, "replay"};
  words.insert(words.end(), board.begin(), board.end());
  words.push_back(entry.native().starts_with('-') ? "." / entry : entry);
  return shell_join(words);
}

}  // namespace feeler
