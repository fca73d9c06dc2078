#include "host/board/guard.hpp"

#include <fmt/core.h>

namespace feeler {
namespace {

void read_deny_list(BoardDraft& draft, const Settings& guard) {
  const auto read = [&](const std::string& key, void (DenyList::*add)(const std::string&)) {
    std::string listed;
    read_each(guard, key, [&](const std::string& text) {
      (draft.denied.*add)(text);
      listed += (listed.empty() ? "" : ", ") + escape(text);
    });
    if (!listed.empty()) draft.board.guard_lines.push_back(fmt::format("{}: {}", key, listed));
  };
  read("deny", &DenyList::add_pattern);
  read("deny_hex", &DenyList::add_hex);
  read("deny_commands", &DenyList::add_command);

  const bool trusted = guard.boolean("trust_fix_up").value_or(false);
  if (draft.denied.empty()) return;
  DeviceConfig& device = draft.board.device;
  device.allows = [denied = draft.denied](ByteView input) { return !denied.denies(input); };
  device.forbids_fix_up = !trusted;
}

}  // namespace

void read_each(const Settings& table, const std::string& key,
               const std::function<void(const std::string&)>& take) {
  for (const std::string& text : table.texts(key).value_or(std::vector<std::string>{})) {
    try {
      take(text);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}: {}", table.where(key), key, error.what()), "");
    }
  }
}

void read_guard(BoardDraft& draft) {
  const Settings guard = draft.root.table("guard");
  read_deny_list(draft, guard);
  const auto rate = guard.number("rate");
  if (!rate) return;
  if (!(*rate >= 0.001))
    guard.reject("rate", "must be above zero", "give inputs per second, such as rate = 20");
  draft.board.device.spacing = from_seconds(1 / *rate);
  draft.board.guard_lines.push_back(fmt::format("rate: at most {} per second", *rate));
}

}  // namespace feeler
