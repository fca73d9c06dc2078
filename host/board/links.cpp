#include "host/board/links.hpp"

#include "host/board/bus_links.hpp"
#include "host/board/probe_link.hpp"
#include "transports/paced_stream.hpp"
#include "transports/socket.hpp"

namespace feeler {
namespace {

LinkOpener read_serial(BoardDraft& draft) { return read_serial_port(draft); }

Duration read_byte_gap(const Settings& link) { return link.duration("byte_gap").value_or(0s); }

LinkOpener read_tcp(BoardDraft& draft) {
  return [&clock = draft.clock, endpoint = Endpoint::parse(draft.address), gap = read_byte_gap(draft.link)] {
    return paced(clock, connect_tcp(clock, endpoint), gap);
  };
}

LinkOpener read_unix(BoardDraft& draft) {
  return [&clock = draft.clock, path = draft.late_path(), gap = read_byte_gap(draft.link)] {
    return paced(clock, connect_unix(clock, path()), gap);
  };
}

LinkOpener read_exec(BoardDraft& draft) {
  const CommandLine command = draft.emulator->expand(split_words(draft.address));
  if (command.empty()) draft.link.reject("url", "names no program", "write it like exec:./program");
  add_served_target(draft, command);
  // A new connection is a new process.
  draft.board.device.reset = {[](Link*) {}, Reset::Effect::breaks_link};
  return
      [&clock = draft.clock, command, folder = draft.folder] { return open_process(clock, command, folder); };
}

}  // namespace

const std::vector<Scheme>& schemes() {
  static const std::vector<Scheme> all{
      {.name = "serial", .default_dialect = "shim", .read = read_serial, .is_path = true},
      {.name = "tcp", .default_dialect = "shim", .read = read_tcp},
      {.name = "unix", .default_dialect = "shim", .read = read_unix, .is_path = true},
      {.name = "exec", .default_dialect = "shim", .read = read_exec, .is_command = true},
      {.name = "rfc2217", .default_dialect = "shim", .read = read_rfc2217, .needs_lock = true},
      {.name = "gdb", .default_dialect = "shim", .read = read_gdb, .needs_lock = true},
      {.name = "can", .read = read_can},
      {.name = "slcan", .read = read_slcan},
      {.name = "doip", .default_dialect = "uds", .read = read_doip},
      {.name = "kline", .default_dialect = "kwp", .read = read_kline},
      {.name = "elm327", .default_dialect = "uds", .read = read_elm327},
  };
  return all;
}

SerialSettings read_serial_settings(const Settings& link, unsigned default_baud) {
  SerialSettings settings;
  settings.baud = static_cast<unsigned>(link.integer("baud", 5, 100'000'000).value_or(default_baud));
  const std::string format = link.text("format").value_or("8N1");
  const std::size_t parity =
      format.size() == 3 ? std::string_view("NEOneo").find(format[1]) : std::string::npos;
  if (parity == std::string::npos || format[0] < '5' || format[0] > '8' || format[2] < '1' ||
      format[2] > '2') {
    link.reject("format", "cannot be " + quote(format),
                "give data bits, parity and stop bits, as in 8N1 or 7E2");
  }
  settings.data_bits = static_cast<unsigned>(format[0] - '0');
  settings.parity = static_cast<SerialSettings::Parity>(parity % 3);
  settings.stop_bits = static_cast<unsigned>(format[2] - '0');
  settings.rts_cts = link.choice("flow_control", {"none", "rts-cts"}) == 1;
  settings.dtr = link.boolean("dtr");
  settings.rts = link.boolean("rts");
  settings.byte_gap = read_byte_gap(link);
  return settings;
}

std::function<std::unique_ptr<Stream>()> read_serial_port(BoardDraft& draft, unsigned default_baud) {
  constexpr std::string_view by_serial_number = "usb=";
  std::function<std::string()> path = draft.late_path();
  if (draft.address.starts_with(by_serial_number)) {
    if (draft.address == by_serial_number)
      draft.link.reject("url", "names no serial number", "`feeler ports` lists them");
    // Looked up at every opening, since a replugged adapter may come back under another name.
    path = [number = draft.address.substr(by_serial_number.size())] {
      return find_usb_port(list_serial_ports(), number);
    };
  }
  return [&clock = draft.clock, path, settings = read_serial_settings(draft.link, default_baud)] {
    return open_serial(clock, path(), settings);
  };
}

}  // namespace feeler
