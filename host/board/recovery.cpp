// The commands of a board file, and the steps of recovery beyond a reset: power and flash.
#include <fmt/core.h>

#include "host/board/draft.hpp"

namespace feeler {
namespace {

std::function<void()> read_power_cycle(const BoardDraft& draft) {
  const Settings table = draft.root.table("power");
  auto cycle = read_action(draft, table, "command", "power", 60s);
  const auto off = read_action(draft, table, "off", "power-off", 60s);
  const auto on = read_action(draft, table, "on", "power-on", 60s);
  const Duration off_time = table.duration("off_time").value_or(2s);
  if (!off && !on) return cycle;
  if (cycle) table.reject("command", R"(cannot go with "off" and "on")", "keep one way to cycle the power");
  if (!off || !on)
    table.reject(off ? "on" : "off", "is missing", R"(give both "off" and "on", or "command")");
  return [&clock = draft.clock, off, on, off_time] {
    off();
    clock.sleep_for(off_time);
    on();
  };
}

}  // namespace

std::function<void()> read_action(const BoardDraft& draft, const Settings& table, const std::string& key,
                                  const std::string& what, Duration default_timeout) {
  const auto command = table.command(key);
  const Duration timeout = table.duration("timeout").value_or(default_timeout);
  if (!command) return nullptr;
  return [&clock = draft.clock, emulator = draft.emulator, command = *command, folder = draft.folder, what,
          timeout] {
    const CommandResult result = run_command(clock, emulator->expand(command), timeout, folder);
    if (result.end && result.end->succeeded()) return;
    const std::string cause =
        fmt::format("the {} command `{}` {}{}", what, shell_join(command),
                    result.end ? result.end->describe() : "ran out of time", last_words(result.errors));
    if (!result.end) throw OverdueError(cause, "run it by hand to see why, or raise its timeout");
    throw LinkError(cause, "run it by hand to see why");
  };
}

void read_recovery(BoardDraft& draft) {
  DeviceConfig& device = draft.board.device;
  device.power_cycle = read_power_cycle(draft);
  const Settings flash = draft.root.table("flash");
  device.reflash_rest = flash.duration("rest").value_or(device.reflash_rest);
  device.reflash = read_action(draft, flash, "command", "flash", 5min);

  const Settings recovery = draft.root.table("recovery");
  device.retry = recovery.duration("retry").value_or(device.retry);
  if (device.retry < 10ms)
    recovery.reject("retry", "leaves no pause between attempts", R"(give at least "10ms")");
  device.give_up_after = recovery.duration("give_up_after");
}

}  // namespace feeler
