#include "host/board/probe_link.hpp"

#include <algorithm>
#include <cctype>

#include "host/board/links.hpp"
#include "host/probe/probe.hpp"
#include "transports/socket.hpp"

namespace feeler {
namespace {

constexpr std::uint16_t usual_gdb_port = 3333;

std::optional<std::uint32_t> read_word(const Settings& table, const std::string& key) {
  const auto value = table.integer(key, 0, UINT32_MAX);
  return value ? std::optional(static_cast<std::uint32_t>(*value)) : std::nullopt;
}

std::optional<Location> read_location(const Settings& table, const std::string& key) {
  if (!table.has(key)) return std::nullopt;
  if (table.is_text(key) && !parse_integer(*table.text(key))) return *table.text(key);
  return *read_word(table, key);
}

Span read_ram(const Settings& table) {
  const auto start = read_word(table, "ram"), size = read_word(table, "size");
  if (!start || !size) {
    table.reject(start ? "size" : "ram", "is missing",
                 "give RAM that the firmware leaves alone, as in ram = 0x20008000, size = 0x4000");
  }
  if (*start % 4 != 0) table.reject("ram", "is not aligned", "give a multiple of 4");
  const Span ram{*start, *size & ~3U};
  if (ram.end() > UINT32_MAX) table.reject("size", "goes past the end of the address space", "lower it");
  return ram;
}

void read_watchdog(const Settings& table, InjectSettings& inject) {
  if (table.is_text("watchdog")) {
    inject.watchdog_function = *table.text("watchdog");
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (inject.watchdog_function.empty() || !std::ranges::all_of(inject.watchdog_function, is_letter))
      table.reject("watchdog", "is not the name of a function", "name the one that feeds the watchdog");
  } else if (table.has("watchdog")) {
    const Settings write = table.table("watchdog");
    const auto address = read_word(write, "address"), value = read_word(write, "value");
    if (!address || !value)
      write.reject(address ? "value" : "address", "is missing", "give the write that feeds it");
    inject.watchdog_write = {*address, *value};
  }
}

InjectSettings read_inject(const BoardDraft& draft) {
  const Settings table = draft.root.table("inject");
  const auto names = [&](const char* key) { return table.texts(key).value_or(std::vector<std::string>()); };
  InjectSettings inject{
      .compiler = table.command("compiler").value_or(CommandLine()),
      .flags = table.command("flags").value_or(CommandLine()),
      .cpu = table.text("cpu").value_or(""),
      .start = read_location(table, "start"),
      .start_after = table.duration("start_after"),
      .own_stack = table.boolean("own_stack").value_or(false),
      .interrupts = table.boolean("interrupts").value_or(false),
      .cycles = table.boolean("cycles"),
      .max_input = static_cast<std::size_t>(table.integer("max_input", 1, 30'000).value_or(256)),
      .nul_terminate = table.boolean("nul_terminate").value_or(false),
      .stateful = table.boolean("stateful").value_or(false),
      .guarded = names("guard"),
      .watched = names("watch")};
  for (const std::string& source : names("sources")) inject.sources.push_back(draft.folder / source);
  if (inject.sources.empty()) table.reject("sources", "is missing", R"(add sources = ["adapter.c"])");
  inject.ram = read_ram(table);
  if (inject.start && inject.start_after)
    table.reject("start_after", R"(cannot go with "start")", "keep one of them");
  if (inject.cpu.empty() && draft.board.elf.empty())
    draft.root.reject("elf", "is missing",
                      R"(name the firmware's ELF file, or else give inject.cpu = "cortex-m4")");
  const Settings symbols = table.table("symbols");
  for (const std::string& name : symbols.keys()) inject.symbols[name] = *read_word(symbols, name);
  read_watchdog(table, inject);
  return inject;
}

/// A TCP port; or a path, of a serial port or a unix socket.
DebugProbe::ServerOpener read_server(BoardDraft& draft) {
  RealClock& clock = draft.clock;
  if (draft.address.find_first_of("/{=") == std::string::npos)
    return [&clock, endpoint = Endpoint::parse(draft.address, usual_gdb_port)] {
      return connect_tcp(clock, endpoint);
    };
  return [&clock, path = draft.late_path(), open_port = read_serial_port(draft)] {
    std::error_code ignored;
    return std::filesystem::is_socket(path(), ignored) ? connect_unix(clock, path()) : open_port();
  };
}

}  // namespace

LinkOpener read_gdb(BoardDraft& draft) {
  if (draft.board.dialect.name != "shim")
    draft.link.reject("url", "is a debug probe, which carries only the shim dialect", "remove the dialect");
  const Settings reset = draft.root.table("reset");
  ProbeSettings settings{.folder = draft.folder,
                         .elf = draft.board.elf,
                         .access_while_running = draft.link.boolean("access_while_running"),
                         .breakpoints = draft.link.integer("breakpoints", 1, 1'000'000),
                         .panics = draft.link.texts("panic"),
                         .reset_commands = reset.texts("monitor"),
                         .verify = draft.link.boolean("verify").value_or(true),
                         .boot_time = reset.duration("boot_time").value_or(draft.board.device.boot_time)};
  if (draft.root.has("inject")) settings.inject = read_inject(draft);
  if (!settings.inject) settings.mailbox = read_location(draft.link, "mailbox").value_or(settings.mailbox);

  const auto probe = std::make_shared<DebugProbe>(draft.clock, std::move(settings), read_server(draft));
  draft.board.probe = probe;
  draft.board.device.reset = {[probe](Link*) { probe->restart(); }};
  draft.board.device.post_mortem = [probe](Incident& incident) { return probe->examine(incident); };
  return [probe] { return probe->connect(); };
}

}  // namespace feeler
