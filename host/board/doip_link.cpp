// doip://host:port.
#include "base/endian.hpp"
#include "host/board/bus_links.hpp"
#include "transports/doip/channel.hpp"
#include "transports/socket.hpp"

namespace feeler {

LinkOpener read_doip(BoardDraft& draft) {
  const Settings& link = draft.link;
  DoipSettings settings;
  const auto target = link.integer("target", 0, 0xFFFF);
  if (!target) link.reject("target", "is missing", "give the ECU's logical address, as in target=0x1001");
  settings.target = static_cast<std::uint16_t>(*target);
  guard_address(draft, "target", doip::is_functional(settings.target));
  draft.board.log_addresses.doip_target = settings.target;

  settings.source = static_cast<std::uint16_t>(link.integer("source", 0, 0xFFFF).value_or(settings.source));
  settings.version = static_cast<std::uint8_t>(link.integer("version", 1, 4).value_or(settings.version));
  settings.activation = read_byte_or_none(link, "activation", 0);
  if (const auto oem = link.integer("activation_oem", 0, UINT32_MAX))
    settings.activation_oem = big_endian_bytes(*oem, 4);
  settings.ack_timeout = link.duration("ack_timeout").value_or(settings.ack_timeout);
  settings.max_message = link.integer("max_message", 1, 1 << 20).value_or(settings.max_message);
  const Endpoint endpoint = Endpoint::parse(draft.address, doip::standard_port);
  const auto connect = [&clock = draft.clock, tap = draft.tap](const Endpoint& entity) {
    return tap.tcp(connect_tcp(clock, entity), doip::standard_port);
  };
  offer_bus(draft, DoipNetwork{endpoint, settings, connect},
            [connect, endpoint] { return connect(endpoint); });
  return [&clock = draft.clock, connect, endpoint, settings] {
    return open_doip(clock, connect(endpoint), settings);
  };
}

}  // namespace feeler
