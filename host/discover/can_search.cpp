// Which CAN ids are tried, and in which order.
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/discover/borrowed.hpp"
#include "host/discover/can_sweep.hpp"
#include "host/discover/searches.hpp"
#include "transports/elm327/bus.hpp"

namespace feeler {
namespace {

constexpr std::uint64_t most_can_targets = 1 << 20;
constexpr std::uint8_t usual_padding = 0xCC;

/// OBD's ids first, and then from the range where most makers put diagnostics down to the most urgent ids.
Ranges usual_11_bit_ids() { return {{{0x7E0, 0x7E7}, {0x700, 0x7FF}, {0x600, 0x6FF}, {0x000, 0x5FF}}}; }
/// With extended addressing, one id serves a whole bus, so few are in use.
Ranges usual_extended_ids() { return {{{0x6F1, 0x6F1}, {0x6F4, 0x6F4}, {0x750, 0x750}, {0x7E0, 0x7E7}}}; }

/// ISO 15765-2's normal fixed addressing, from the tester's address F1.
Ranges fixed_29_bit_ids() {
  Ranges ids;
  for (std::uint32_t target = 0; target <= 0xFF; ++target) {
    const std::uint32_t id = 0x18DA00F1 | target << 8;
    ids.parts.push_back({id, id});
  }
  return ids;
}

std::vector<CanAddress> targets_of(const Ranges& ids, bool with_bytes, bool all_29_bit = false) {
  if (ids.size() * (with_bytes ? 0x100 : 1) > most_can_targets) {
    throw UsageError(
        fmt::format("{} holds more than {} addresses", ids.text(), format_count(most_can_targets)),
        "give a smaller range");
  }
  std::vector<CanAddress> targets;
  for (const std::uint32_t value : ids.numbers()) {
    const CanId id{value, all_29_bit || value > CanId::max_standard};
    if (!with_bytes) targets.push_back({id});
    for (unsigned byte = 0; with_bytes && byte <= 0xFF; ++byte)
      targets.push_back({id, static_cast<std::uint8_t>(byte)});
  }
  return targets;
}

FoundEcu ecu_on(const CanRoute& route) {
  const auto& [request, reply, padding] = route;
  const auto digits = [](CanId id) { return fmt::format("{:0{}x}", id.value, id.extended ? 8 : 3); };
  FoundEcu ecu{.name = "ecu-" + digits(request.id),
               .keys = {{"tx", "0x" + digits(request.id)}, {"rx", "0x" + digits(reply.id)}}};
  if (request.id.extended && request.id.value <= CanId::max_standard) ecu.keys.emplace_back("id_bits", "29");
  if (request.byte) {
    ecu.name += fmt::format("-{:02x}", *request.byte);
    ecu.keys.emplace_back("tx_address", fmt::format("{:#04x}", *request.byte));
  }
  if (reply.byte) ecu.keys.emplace_back("rx_address", fmt::format("{:#04x}", *reply.byte));
  ecu.keys.emplace_back("padding", padding ? fmt::format("{:#04x}", *padding) : "none");
  return ecu;
}

}  // namespace

void find_on_can(Discovery& discovery, CanBus& bus, const IsoTpSettings& settings) {
  std::vector<std::pair<std::string, std::vector<CanAddress>>> stages;
  const bool only_29_bit = settings.tx.extended && discovery.addresses;
  if (discovery.addresses) {
    stages.emplace_back("the given ids", targets_of(*discovery.addresses, false, only_29_bit));
  } else {
    Ranges long_ids = fixed_29_bit_ids();
    long_ids.parts.push_back({0x17FC0000, 0x17FC00FF});
    stages.emplace_back("11-bit ids", targets_of(usual_11_bit_ids(), false));
    stages.emplace_back("29-bit ids", targets_of(long_ids, false));
  }
  Ranges extended = discovery.extended_ids.value_or(usual_extended_ids());
  if (discovery.addresses && !discovery.extended_ids) {
    extended.parts.clear();
    for (const std::uint32_t id : usual_extended_ids().numbers()) {
      if (discovery.addresses->contains(id)) extended.parts.push_back({id, id});
    }
  }
  stages.emplace_back("extended addressing", targets_of(extended, true, only_29_bit));

  CanSweep sweep(discovery, bus, settings);
  sweep.listen();
  try {
    for (const auto& [stage, targets] : stages) {
      sweep.sweep(stage + ", padded", targets, settings.format.padding.value_or(usual_padding));
      sweep.sweep(stage + ", not padded", targets, std::nullopt);
    }
  } catch (const LinkError&) {
    for (const CanRoute& route : sweep.conclude(/*has_link=*/false)) discovery.found.push_back(ecu_on(route));
    throw;
  }
  for (const CanRoute& route : sweep.conclude()) {
    IsoTpSettings own = settings;
    own.tx = route.request.id;
    own.rx = route.reply.id;
    own.format.address = route.request.byte;
    own.rx_address = route.reply.byte;
    own.format.padding = route.padding;
    discovery.add(ecu_on(route), *open_isotp(discovery.clock, std::make_unique<BorrowedBus>(bus), own));
  }
}

void find_on_can(Discovery& discovery, Stream& elm327, const Elm327CanSettings& settings) {
  if (discovery.extended_ids)
    throw UsageError("feeler has no extended addressing through an ELM327",
                     "use SocketCAN or an slcan adapter");
  Ranges ids = fixed_29_bit_ids();
  ids.parts.insert(ids.parts.begin(), {{0x7E0, 0x7E7}, {0x700, 0x7FF}});
  const std::vector<CanAddress> all = targets_of(discovery.addresses.value_or(ids), false);
  for (const bool extended : {false, true}) {
    std::vector<CanAddress> targets = all;
    std::erase_if(targets, [&](const CanAddress& target) { return target.id.extended != extended; });
    if (targets.empty() || discovery.is_stopped) continue;
    // The filter passes every id that will be tried, and the ids around them, on which replies come.
    std::uint32_t mask = extended ? 0x1FFF0000 : 0x700;
    for (const CanAddress& target : targets) mask &= ~(target.id.value ^ targets.front().id.value);
    const auto bus = open_elm327_bus(discovery.clock, std::make_unique<BorrowedStream>(elm327),
                                     {extended, settings.bitrate, targets.front().id.value & mask, mask});
    CanSweep sweep(discovery, *bus, {});
    sweep.listen();
    sweep.sweep(extended ? "29-bit ids" : "11-bit ids", targets, 0);
    for (const CanRoute& route : sweep.conclude()) {
      Elm327CanSettings own = settings;
      own.tx = route.request.id;
      own.rx = route.reply.id;
      FoundEcu ecu = ecu_on(route);
      ecu.keys.resize(2);  // the adapter has no keys but the ids
      discovery.add(ecu, *open_elm327(discovery.clock, std::make_unique<BorrowedStream>(elm327), own));
    }
  }
}

}  // namespace feeler
