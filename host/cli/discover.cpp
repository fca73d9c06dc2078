// feeler discover: finds the ECUs on a bus, and writes a board file for each.
#include <fmt/core.h>

#include <set>

#include "base/printable.hpp"
#include "base/url.hpp"
#include "base/words.hpp"
#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/progress_line.hpp"
#include "host/device/guard/allow_list.hpp"
#include "host/discover/board_files.hpp"
#include "host/discover/searches.hpp"

namespace feeler {
namespace {

struct DiscoverArguments {
  std::string bus, folder, addresses, extended;
  std::optional<Duration> listen;
  BoardOptions board{.needs_no_address = true};
};

std::optional<kline::Init> given_init(const Settings& settings, kline::Init read) {
  const Settings link = settings.table("link");
  const auto options = Url::parse(*link.text("url")).options;
  const bool is_given = link.has("init") || std::ranges::count(options, "init", &Url::Option::name) > 0;
  return is_given ? std::optional(read) : std::nullopt;
}

void choose_addresses(Discovery& discovery, const Bus& bus, const DiscoverArguments& arguments) {
  const bool is_can = std::holds_alternative<IsoTpSettings>(bus.carrier) ||
                      std::holds_alternative<Elm327CanSettings>(bus.carrier);
  const std::uint32_t most = is_can                                             ? CanId::max_extended
                             : std::holds_alternative<DoipNetwork>(bus.carrier) ? 0xFFFF
                                                                                : 0xFF;
  if (!arguments.addresses.empty())
    discovery.addresses = Ranges::parse(arguments.addresses, most, "--addresses");
  if (arguments.extended.empty()) return;
  if (!is_can) throw UsageError("only CAN has extended addressing", "leave out --extended");
  discovery.extended_ids = Ranges::parse(arguments.extended, most, "--extended");
}

/// Returns what the link can say of a failure.
std::string search_bus(RealClock& clock, Discovery& discovery, const Bus& bus, const Settings& settings) {
  if (const auto* network = std::get_if<DoipNetwork>(&bus.carrier)) {
    // Opening the link starts the emulator.
    if (settings.has("emulator")) bus.open();
    find_on_doip(discovery, *network,
                 ask_by_udp(clock, network->endpoint, identification_request(), discovery.listen));
    return "";
  }
  if (const auto* isotp = std::get_if<IsoTpSettings>(&bus.carrier)) {
    const auto can = bus.open_as<CanBus>();
    find_on_can(discovery, *can, *isotp);
    return can->diagnosis();
  }
  const auto port = bus.open_as<Stream>();
  if (const auto* can = std::get_if<Elm327CanSettings>(&bus.carrier)) find_on_can(discovery, *port, *can);
  if (const auto* line = std::get_if<KlineSettings>(&bus.carrier))
    find_on_kline(discovery, *port, *line, given_init(settings, line->init));
  if (const auto* line = std::get_if<Elm327KlineSettings>(&bus.carrier))
    find_on_kline(discovery, *port, *line, given_init(settings, line->init));
  return port->diagnosis();
}

void write_board_files(std::vector<FoundEcu> ecus, const Settings& settings, Path old_folder,
                       const Path& folder) {
  std::error_code ignored;
  if (std::filesystem::equivalent(old_folder, folder.empty() ? "." : folder, ignored)) old_folder.clear();
  std::map<std::string, unsigned> uses;
  for (FoundEcu& ecu : ecus) {
    if (const unsigned use = ++uses[ecu.name]; use > 1) ecu.name += fmt::format("-{}", use);
    const std::string text = board_file_for(ecu, settings, old_folder);
    // A file from an earlier run may have been edited since.
    Path path = folder / (ecu.name + ".toml");
    for (unsigned copy = 2; std::filesystem::exists(path) && read_file(path) != text; ++copy)
      path = folder / fmt::format("{}.{}.toml", ecu.name, copy);
    write_file(path, text);
    fmt::print("{}  {}  {}{}\n", printable_name(path.native()), ecu.protocol == Protocol::uds ? "uds" : "kwp",
               printable_name(ecu.where()), ecu.vin.empty() ? "" : "  VIN " + quote(ecu.vin));
  }
}

ExitStatus discover(RealClock& clock, const DiscoverArguments& arguments) {
  const Board board = load_board(clock, arguments.bus, arguments.board);
  if (!board.bus) {
    throw UsageError(printable_name(arguments.bus) + " is not a bus with ECUs",
                     "use a can:, slcan:, doip:, kline: or elm327: link");
  }
  Settings settings = read_settings(arguments.bus);
  if (!arguments.board.dialect.empty()) settings.set("dialect", arguments.board.dialect, "--dialect");
  if (!arguments.folder.empty()) make_folders(arguments.folder);

  ProgressLine line(clock);
  Discovery discovery{.clock = clock, .spacing = board.device.spacing};
  discovery.listen = arguments.listen.value_or(discovery.listen);
  discovery.timeout = board.device.timeout.value_or(discovery.timeout);
  choose_addresses(discovery, *board.bus, arguments);
  discovery.allows = [uds = AllowList(Protocol::uds, board.bus->denied),
                      kwp = AllowList(Protocol::kwp, board.bus->denied)](Protocol protocol,
                                                                         ByteView request) {
    return (protocol == Protocol::uds ? uds : kwp).allows(request);
  };
  discovery.note = [&](const std::string& text) { line.say(text); };
  discovery.progress = [&](const std::string& stage, auto done, auto total) {
    line.show(stage, done, total);
  };
  clock.on_interrupt([&] { discovery.is_stopped = true; });
  const std::unique_ptr<RealClock, void (*)(RealClock*)> ignore_interrupts(
      &clock, [](RealClock* real) { real->on_interrupt([] {}); });

  const Time began = clock.now();
  const auto report = [&] {
    line.clear();
    const bool is_file = std::filesystem::path(board.spec).is_absolute();
    write_board_files(discovery.found, settings, is_file ? Path(board.spec).parent_path() : Path(),
                      arguments.folder);
  };
  std::string diagnosis;
  try {
    board.device.take_lease();
    diagnosis = search_bus(clock, discovery, *board.bus, settings);
  } catch (const LinkError&) {
    report();
    throw;
  }
  report();
  const std::string effort =
      fmt::format("{} in {}{}", count_of(discovery.requests, "request"), format_duration(clock.now() - began),
                  discovery.is_stopped ? ", stopped early" : "");
  if (discovery.found.empty()) {
    throw LinkError(
        fmt::format("no ECU was found ({}){}{}", effort, diagnosis.empty() ? "" : ". ", diagnosis),
        "check its power and ignition, and the bit rate, or try other addresses with --addresses "
        "or --extended");
  }
  fmt::print("{} found ({}); `feeler scan FILE` maps one\n", count_of(discovery.found.size(), "ECU"), effort);
  return ExitStatus::nothing_found;
}

}  // namespace

Command discover_command() {
  const auto arguments = std::make_shared<DiscoverArguments>();
  Command command{"discover", "Find the ECUs on a bus, and write a board file for each"};
  command
      .text("BOARD", "", "A URL such as can:can0, or a board file. It needs no ECU's address", arguments->bus)
      .required = true;
  command.text("-o,--output", "DIR", "Where to write the board files. Default: here", arguments->folder);
  command.duration("--listen", "How long to listen before anything is sent. Default: 2s", arguments->listen);
  command.text("--addresses", "RANGES",
               "The CAN ids, DoIP addresses or K-line addresses to try, as in 0x700-0x7ff,0x600",
               arguments->addresses);
  command.text("--extended", "RANGES", "The CAN ids to try with every extended address", arguments->extended);
  add_board_options(command, arguments->board);
  command.examples =
      "feeler discover can:can0\n"
      "feeler discover 'slcan:/dev/ttyACM0?bitrate=500000' --addresses 0x700-0x7ff\n"
      "feeler discover doip://192.168.0.10";
  command.run = [arguments](RealClock& clock) { return discover(clock, *arguments); };
  return command;
}

}  // namespace feeler
