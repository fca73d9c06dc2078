#include "host/board/injections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/board/bus.hpp"
#include "host/formats/text.hpp"
#include "host/injection/frames_dialect.hpp"
#include "transports/injection/channel.hpp"

namespace feeler {
namespace {

constexpr std::string_view isotp_name = "isotp-faults", doip_name = "doip-faults", raw_name = "raw-frames";

/// The link's settings, if the guard allows this kind of injection.
template <class Carrier>
const Carrier* carrier_for(const BoardDraft& draft, std::string_view name, const char* links) {
  const Settings guard = draft.root.table("guard");
  if (std::ranges::count(guard.texts("allow").value_or(std::vector<std::string>()), name) == 0)
    return nullptr;
  const Carrier* carrier = draft.board.bus ? std::get_if<Carrier>(&draft.board.bus->carrier) : nullptr;
  if (carrier == nullptr)
    guard.reject("allow", fmt::format("has {}, which this link cannot carry", name),
                 fmt::format("use {} link", links));
  return carrier;
}

const IsoTpSettings* can_for(const BoardDraft& draft, std::string_view name) {
  return carrier_for<IsoTpSettings>(draft, name, "a can: or slcan:");
}

std::shared_ptr<injection::Heartbeat> read_heartbeat(const Settings& table) {
  const auto id = table.integer("heartbeat", 0, CanId::max_extended);
  const auto timeout = table.duration("heartbeat_timeout");
  if (timeout && !id) table.reject("heartbeat", "is missing", "give the id of the cyclic frame");
  if (!id) return nullptr;
  return std::make_shared<injection::Heartbeat>(
      injection::Heartbeat{CanId::of(static_cast<std::uint32_t>(*id)), timeout});
}

void read_dbc(BoardDraft& draft, const Settings& table, injection::RawFrames& frames) {
  const auto path = table.text("dbc");
  if (!path) return;
  frames.messages = dbc::parse(read_text_file(draft.folder / *path), printable_name(*path));
  std::erase_if(frames.messages, [&](const dbc::Message& message) { return !frames.takes(message.id); });
  if (frames.messages.empty()) table.reject("dbc", "describes none of the listed ids", "check \"ids\"");
  for (const dbc::Message& message : frames.messages) {
    draft.board.guard_lines.push_back(fmt::format("raw frames: 0x{} has {} and {}", message.id.text(),
                                                  count_of(message.size, "byte"),
                                                  count_of(message.signals.size(), "signal")));
    if (message.size > classic_frame_size && !frames.fd) {
      table.reject("dbc",
                   fmt::format("gives 0x{} {} bytes, which needs CAN FD", message.id.text(), message.size),
                   "add fd = true under [link], or leave that id out");
    }
  }
}

injection::RawFrames read_raw_frames(BoardDraft& draft, const Settings& table, injection::RawFrames frames) {
  const auto ids = table.ranges("ids", CanId::max_extended);
  if (!ids)
    table.reject("ids", "is missing", R"(list them under [frames], as in ids = [0x123, "0x200-0x2ff"])");
  frames.ids = *ids;
  // Ids that are set aside lie in blocks of at most 2^17.
  for (const Range part : ids->parts) {
    std::uint32_t id = part.first;
    while (id <= part.last && !frames.takes(CanId::of(id))) ++id;
    if (id <= part.last) continue;
    table.reject("ids",
                 fmt::format("has {}, which is for diagnostics or is the ECU's own", Ranges{{part}}.text()),
                 "leave it out: the guard could not check requests that are sent as raw frames");
  }
  read_dbc(draft, table, frames);
  draft.board.guard_lines.push_back(
      fmt::format("raw frames: any data on {}, except on ids of diagnostics", ids->text()));
  draft.board.log_addresses.takes_raw = [frames](CanId id) { return frames.takes(id); };
  return frames;
}

}  // namespace

bool names_injection(const std::string& entry) {
  return entry == isotp_name || entry == doip_name || entry == raw_name;
}

void read_injections(BoardDraft& draft, DiagnosticConfig& config) {
  Board& board = draft.board;
  const bool has_table = draft.root.has("frames");
  const Settings table = draft.root.table("frames");
  const auto heartbeat = read_heartbeat(table);
  Injections injections{.denied = draft.denied};
  if (const auto* can = can_for(draft, isotp_name)) {
    injections.can = *can;
    injections.isotp_faults = config.allowed;
    board.guard_lines.emplace_back("ISO-TP faults: frames that carry only 3e, around requests that read");
  }
  if (const auto* can = can_for(draft, raw_name)) {
    injections.can = *can;
    std::vector<CanId> own{can->tx, can->rx};
    if (heartbeat) own.push_back(heartbeat->id);
    injections.raw_frames = read_raw_frames(draft, table, {.reserved = own, .fd = can->fd});
  } else if (has_table && (table.has("ids") || table.has("dbc") || !injections.any())) {
    draft.root.reject("frames", "is not in effect",
                      "add \"raw-frames\" to \"allow\" under [guard], if that is safe");
  }
  if (const auto* network = carrier_for<DoipNetwork>(draft, doip_name, "a doip:")) {
    injections.doip_faults = network->settings;
    board.guard_lines.emplace_back("DoIP faults: headers whose payload is only the addresses and 3e");
  }
  if (!injections.any()) return;
  if ((injections.isotp_faults || injections.doip_faults) &&
      !config.allowed.allows(Bytes(fd_frame_size, injection::filler)))
    draft.root.table("guard").reject("allow", "has faults that carry 3e 3e, which the deny-list covers",
                                     "narrow the deny-list");

  board.device.allows = [injections, allows = board.device.allows](ByteView input) {
    return is_injection(input) ? injections.allows(input) : allows(input);
  };
  config.info.injection = [injections](std::uint64_t seed) { return injections.make(seed); };
  board.device.open_link = [&clock = draft.clock, bus = board.bus, injections, heartbeat] {
    if (injections.doip_faults)
      return open_injecting(clock, [bus] { return bus->open_as<Stream>(); }, *injections.doip_faults);
    return open_injecting(clock, bus->open_as<CanBus>(), injections.can, heartbeat);
  };
}

DialectMaker read_frames_dialect(BoardDraft& draft) {
  const Settings guard = draft.root.table("guard"), table = draft.root.table("frames");
  const auto* can = can_for(draft, raw_name);
  if (can == nullptr || guard.texts("allow")->size() > 1)
    guard.reject("allow", "must be [\"raw-frames\"] for the can dialect",
                 "write that in a board file, if it is safe");
  const auto heartbeat = read_heartbeat(table);
  if (!heartbeat) {
    table.reject("heartbeat", "is missing, and nothing else shows whether the ECU is alive",
                 "give the id of a frame that it sends cyclically, under [frames]");
  }
  const Injections injections{
      .can = *can,
      .raw_frames =
          read_raw_frames(draft, table, {.reserved = {can->tx, can->rx, heartbeat->id}, .fd = can->fd}),
      .denied = draft.denied};
  draft.board.log_addresses.can_id.reset();
  draft.board.device.open_link = draft.board.bus->open;
  draft.board.device.allows = [injections](ByteView input) { return injections.allows(input); };
  return [injections, heartbeat](const DialectServices& services) {
    return make_frames_dialect(services, injections, heartbeat);
  };
}

}  // namespace feeler
