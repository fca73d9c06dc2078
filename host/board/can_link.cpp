// can:INTERFACE and slcan:PORT.
#include <fmt/core.h>

#include "host/board/bus_links.hpp"
#include "transports/can/addressing.hpp"
#include "transports/can/isotp_channel.hpp"
#include "transports/can/slcan.hpp"
#include "transports/can/socketcan.hpp"

namespace feeler {
namespace {

constexpr std::uint8_t default_padding = 0xCC;

void read_frame_format(BoardDraft& draft, IsoTpSettings& settings) {
  const Settings& link = draft.link;
  settings.format.padding = read_byte_or_none(link, "padding", default_padding);
  settings.format.address = read_byte(link, "tx_address");
  settings.rx_address = read_byte(link, "rx_address");
  if (!settings.rx_address) settings.rx_address = settings.format.address;
  if (settings.rx_address && !settings.format.address) {
    link.reject("tx_address", "is missing", "extended addressing needs the ECU's address too");
  }
  guard_address(draft, "tx_address", is_functional(settings.format.address));
  draft.board.log_addresses.isotp_address = settings.format.address;

  settings.fd = link.boolean("fd").value_or(false);
  settings.bit_rate_switch = link.boolean("bit_rate_switch").value_or(true) && settings.fd;
  const auto size = read_rate(link, "frame_size", {8, 12, 16, 20, 24, 32, 48, 64});
  settings.format.frame_size = size.value_or(settings.fd ? fd_frame_size : classic_frame_size);
  if (size > classic_frame_size && !settings.fd) link.reject("frame_size", "needs CAN FD", "add fd = true");
}

IsoTpSettings read_isotp(BoardDraft& draft) {
  const Settings& link = draft.link;
  IsoTpSettings settings;
  std::tie(settings.tx, settings.rx) = read_can_ids(draft);
  read_frame_format(draft, settings);
  settings.block_size = read_byte(link, "block_size").value_or(0);
  settings.st_min = link.duration("st_min").value_or(0s);
  if (settings.st_min > 127ms)
    link.reject("st_min", "is longer than flow control can state", "give at most \"127ms\"");
  settings.frame_gap = link.duration("frame_gap").value_or(0s);
  settings.frame_timeout = link.duration("frame_timeout").value_or(settings.frame_timeout);
  if (settings.frame_timeout < 1ms)
    link.reject("frame_timeout", "leaves no time for an answer", "give at least \"1ms\"");
  settings.max_waits =
      static_cast<unsigned>(link.integer("max_waits", 0, 0xFFFF).value_or(settings.max_waits));
  settings.max_message = link.integer("max_message", 1, 1 << 20).value_or(settings.max_message);
  return settings;
}

}  // namespace

std::pair<CanId, CanId> read_can_ids(BoardDraft& draft, std::optional<std::pair<CanId, CanId>> defaults) {
  const Settings& link = draft.link;
  const auto bits = read_rate(link, "id_bits", {11, 29});
  const auto read_id = [&](const std::string& key) {
    const auto value = link.integer(key, 0, bits == 11U ? CanId::max_standard : CanId::max_extended);
    if (!value)
      link.reject(key, "is missing", "give the ids of requests and of replies, as in tx=0x7e0&rx=0x7e8");
    CanId id = CanId::of(static_cast<std::uint32_t>(*value));
    id.extended = id.extended || bits == 29U;
    return id;
  };
  const bool given = link.has("tx") || link.has("rx") || bits == 29U;
  const auto ids = defaults && !given ? *defaults : std::pair{read_id("tx"), read_id("rx")};
  if (ids.first == ids.second)
    link.reject("rx", "is the same as \"tx\"", "give the id on which the ECU replies");
  guard_address(draft, "tx", is_functional(ids.first));
  draft.board.log_addresses.can_id = ids.first;
  return ids;
}

LinkOpener read_can(BoardDraft& draft) {
  if (draft.link.has("bitrate")) {
    draft.link.reject(
        "bitrate", "belongs to the interface",
        fmt::format("set it with: ip link set {} up type can bitrate 500000", escape(draft.address)));
  }
  const IsoTpSettings settings = read_isotp(draft);
  const auto open_bus = [&clock = draft.clock, tap = draft.tap, interface = draft.address,
                         fd = settings.fd](std::optional<CanId> wanted) {
    return tap.can(open_socketcan(clock, interface, wanted, fd));
  };
  offer_bus(draft, settings, [open_bus] { return open_bus(std::nullopt); });
  return [&clock = draft.clock, open_bus, settings] {
    return open_isotp(clock, open_bus(settings.rx), settings);
  };
}

LinkOpener read_slcan(BoardDraft& draft) {
  const SlcanSettings adapter{.bitrate = read_rate(draft.link, "bitrate", slcan_bitrates()),
                              .data_bitrate = read_rate(draft.link, "data_bitrate", slcan_data_bitrates()),
                              .open_delay = draft.link.duration("open_delay").value_or(0s)};
  if (!adapter.bitrate) {
    warn_of(draft.link, "url",
            "no \"bitrate\" is set, so the adapter uses its own, which on a CANable is 125000; a wrong rate "
            "disturbs the bus");
  }
  if (adapter.data_bitrate && adapter.data_bitrate != 2'000'000U && adapter.data_bitrate != 5'000'000U) {
    warn_of(draft.link, "data_bitrate",
            fmt::format("a CANable 2.0 takes a \"data_bitrate\" of only 2000000 or 5000000, and ignores {} "
                        "without a word",
                        *adapter.data_bitrate));
  }
  const auto open_bus = [&clock = draft.clock, tap = draft.tap, open_port = read_adapter_port(draft, 115200),
                         adapter] { return tap.can(open_slcan(clock, open_port(), adapter)); };
  const IsoTpSettings settings = read_isotp(draft);
  offer_bus(draft, settings, open_bus);
  return [&clock = draft.clock, open_bus, settings] { return open_isotp(clock, open_bus(), settings); };
}

}  // namespace feeler
