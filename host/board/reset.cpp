// The ways to reset a board.
#include <fmt/core.h>

#include "host/board/draft.hpp"
#include "transports/socket.hpp"

namespace feeler {
namespace {

Reset read_command(BoardDraft& draft, const Settings& table) {
  const auto action = read_action(draft, table, "command", "reset", 30s);
  if (!action) table.reject("command", "is missing", R"(add command = ["program", "argument"])");
  return {[action](Link*) { action(); }};
}

Reset read_line(BoardDraft& draft, const Settings& table, Line line) {
  const auto give_pulse = [&clock = draft.clock, line, active = !table.boolean("inverted").value_or(false),
                           pulse = table.duration("pulse").value_or(100ms)](Link* link) {
    // Opening a port asserts both lines, and many boards reset only on an edge.
    for (const bool level : {!active, active, !active}) {
      if (!link->set_line(line, level)) {
        throw LinkError(fmt::format("{} has no {} line", link->name(), line == Line::dtr ? "DTR" : "RTS"),
                        "choose another method under [reset]");
      }
      clock.sleep_for(level == active ? pulse : 5ms);
    }
  };
  return {give_pulse, Reset::Effect::uses_link};
}

/// Unlike a restart of QEMU, this keeps the RAM in which the shim's record lies.
void reset_by_qmp(RealClock& clock, const std::string& path) {
  const auto monitor = connect_unix(clock, path);
  monitor->write(R"({"execute": "qmp_capabilities"} {"execute": "system_reset"})"
                 "\n");
  const Time deadline = clock.now() + 20s;
  for (Bytes heard; heard.find("host-qmp-system-reset") == Bytes::npos; heard += monitor->read(deadline)) {
    if (clock.now() >= deadline) throw LinkError("QEMU did not confirm the reset", "check its -qmp option");
  }
}

Reset read_emulator_reset(BoardDraft& draft, const Settings& table, bool by_qmp) {
  if (!by_qmp && !draft.emulator->is_configured()) {
    table.reject("method", "has no emulator to restart", "add an [emulator] table with its command");
  }
  const auto socket = by_qmp ? table.text("socket") : std::nullopt;
  if (by_qmp && !socket)
    table.reject("socket", "is missing", "give the path in QEMU's -qmp unix:PATH option");
  const auto restart = [&clock = draft.clock, emulator = draft.emulator, folder = draft.folder,
                        socket](Link*) {
    try {
      if (socket) return reset_by_qmp(clock, folder / emulator->expand(*socket));
    } catch (const LinkError&) {
      // A CPU lock-up ends QEMU itself.
      if (!emulator->is_configured()) throw;
    }
    emulator->stop();
  };
  return {restart, by_qmp ? Reset::Effect::leaves_link : Reset::Effect::breaks_link};
}

}  // namespace

void read_reset(BoardDraft& draft) {
  const Settings table = draft.root.table("reset");
  DeviceConfig& device = draft.board.device;
  const std::vector<std::string> methods{"command", "dtr", "rts", "watchdog", "emulator", "qmp", "probe"};
  const auto chosen = table.choice("method", methods);
  const std::string method = chosen                            ? methods[*chosen]
                             : table.has("command")            ? "command"
                             : draft.board.probe               ? "probe"
                             : draft.emulator->is_configured() ? "emulator"
                                                               : "";
  if (method == "command") device.reset = read_command(draft, table);
  if (method == "dtr" || method == "rts") {
    device.reset = read_line(draft, table, method == "dtr" ? Line::dtr : Line::rts);
  }
  if (method == "emulator" || method == "qmp")
    device.reset = read_emulator_reset(draft, table, method == "qmp");
  if (method == "probe" && !draft.board.probe)
    table.reject("method", "needs a gdb: link", "choose another method");
  if (draft.board.probe && method != "probe") {
    if (method == "watchdog" || device.reset.effect == Reset::Effect::uses_link)
      table.reject("method", "does not work with a debug probe", "remove it, and the probe resets the chip");
    // A new connection starts the shim again.
    device.reset.effect = Reset::Effect::breaks_link;
  }
  device.resets_itself = method == "watchdog";
  if (device.resets_itself) device.reset = {};

  if (draft.emulator->is_configured()) device.contact_time = device.boot_time;
  if (const auto boot_time = table.duration("boot_time")) device.contact_time = device.boot_time = *boot_time;
}

}  // namespace feeler
