// kline:PORT.
#include "host/board/bus_links.hpp"
#include "transports/kline/channel.hpp"

namespace feeler {

kline::Addresses read_kline_addresses(BoardDraft& draft) {
  const Settings& link = draft.link;
  kline::Addresses addresses;
  const auto target = read_byte(link, "target");
  if (!target) link.reject("target", "is missing", "give the ECU's address, as in target=0x10");
  addresses.target = *target;
  addresses.source = read_byte(link, "source").value_or(addresses.source);
  addresses.functional = link.boolean("functional").value_or(kline::is_functional(*target));
  guard_address(draft, "target", kline::is_functional(*target));
  guard_address(draft, "functional", addresses.functional);
  return addresses;
}

std::optional<std::uint8_t> read_init_address(BoardDraft& draft) {
  const auto address = read_byte(draft.link, "init_address");
  guard_address(draft, "init_address", address && kline::is_functional(*address));
  return address;
}

LinkOpener read_kline(BoardDraft& draft) {
  const Settings& link = draft.link;
  KlineSettings settings{.addresses = read_kline_addresses(draft)};
  settings.init = static_cast<kline::Init>(link.choice("init", {"fast", "5-baud", "none"}).value_or(0));
  settings.init_address = read_init_address(draft);
  settings.pulse_by_byte = link.choice("pulse", {"break", "byte"}) == 1U;
  settings.baud = static_cast<unsigned>(link.integer("baud", 300, 1'000'000).value_or(settings.baud));
  settings.echo = link.boolean("echo").value_or(settings.echo);
  settings.sets_rts = !link.has("rts") && !link.has("flow_control");
  settings.p3_min = link.duration("p3_min").value_or(settings.p3_min);
  settings.p3_max = link.duration("p3_max").value_or(settings.p3_max);
  settings.p4 = link.duration("p4").value_or(settings.p4);
  settings.latency = link.duration("latency").value_or(settings.latency);
  if (settings.p3_max < 2 * settings.p3_min)
    link.reject("p3_max", "leaves no time for a request", "make it at least twice \"p3_min\"");
  const auto open_line = [tap = draft.tap, open_port = read_adapter_port(draft, settings.baud)] {
    return tap.serial(open_port());
  };
  offer_bus(draft, settings, open_line);
  return [&clock = draft.clock, open_line, settings] { return open_kline(clock, open_line(), settings); };
}

}  // namespace feeler
