// Calls each address on a K-line, with each kind of wake-up.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "host/discover/borrowed.hpp"
#include "host/discover/searches.hpp"

namespace feeler {
namespace {

using kline::Init;

/// Engines, gearboxes and brakes in SAE J2178's ranges, and the numbers that 5-baud units favour.
Ranges usual_kline_addresses() { return {{{0x10, 0x1A}, {0x01, 0x03}, {0x28, 0x29}}}; }

/// Looks for an ECU at this address, and returns whether anything woke.
using Caller = std::function<bool(std::uint8_t address, Init init)>;

FoundEcu ecu_at(std::uint8_t target, Init init, std::uint8_t init_address) {
  FoundEcu ecu{.name = fmt::format("ecu-{:02x}", target),
               .keys = {{"target", fmt::format("{:#04x}", target)},
                        {"init", init == Init::fast   ? "fast"
                                 : init == Init::slow ? "5-baud"
                                                      : "none"}},
               .protocol = Protocol::kwp};
  if (init_address != target) ecu.keys.emplace_back("init_address", fmt::format("{:#04x}", init_address));
  return ecu;
}

void call_all(Discovery& discovery, std::uint8_t source, std::vector<Init> inits, const Caller& call) {
  Ranges every = usual_kline_addresses();
  every.parts.push_back({0x00, 0xFF});
  std::vector<std::uint32_t> silent = discovery.addresses.value_or(every).numbers();
  std::erase_if(silent, [&](std::uint32_t address) {
    return address == source || kline::is_functional(static_cast<std::uint8_t>(address));
  });
  for (const Init init : inits) {
    std::vector<std::uint32_t> addresses = silent;
    // A call at 5 baud takes 3 s, and the ECUs of one line seldom differ in their wake-up.
    if (init != inits.front() && !discovery.found.empty() && !discovery.addresses) {
      std::erase_if(addresses,
                    [](std::uint32_t address) { return !usual_kline_addresses().contains(address); });
      discovery.note("only the usual addresses get a 5-baud wake-up; add init=5-baud to the link to try all");
    }
    for (std::size_t i = 0; i < addresses.size() && !discovery.is_stopped; ++i) {
      discovery.progress(init == Init::slow ? "5-baud wake-up" : "fast wake-up", i, addresses.size());
      if (call(static_cast<std::uint8_t>(addresses[i]), init)) std::erase(silent, addresses[i]);
    }
  }
}

void require_idle_line(Discovery& discovery, Stream& port) {
  discovery.progress("listening", 0, 1);
  // Opening a port may leave a stray byte.
  constexpr std::size_t shortest_frame = 3;
  Bytes heard;
  for (const Time end = discovery.clock.now() + discovery.listen;
       discovery.clock.now() < end && heard.size() < shortest_frame;) {
    heard += port.read(end);
  }
  if (heard.size() < shortest_frame) return;
  throw LinkError(
      fmt::format("the K-line at {} is in use: it carried {}", port.name(), to_hex(heard.substr(0, 12), " ")),
      "disconnect the other tester");
}

}  // namespace

void find_on_kline(Discovery& discovery, Stream& port, const KlineSettings& settings,
                   std::optional<Init> only) {
  const auto channel = open_kline(discovery.clock, std::make_unique<BorrowedStream>(port), settings);
  require_idle_line(discovery, port);
  std::vector<Init> inits{only.value_or(Init::fast)};
  if (!only && port.set_line(Line::brk, false)) {
    inits.push_back(Init::slow);
  } else if (!only) {
    discovery.note(port.name() + " cannot send a break, so the 5-baud wake-up is not tried");
  }

  call_all(discovery, settings.addresses.source, inits, [&](std::uint8_t address, Init init) {
    discovery.pass(Protocol::kwp, presence_request);
    if (!channel->call(address, init)) return false;
    // The byte that wakes an ECU at 5 baud may hold a parity bit, or differ from its address altogether.
    Ranges targets{{{address, address}}};
    if (init == Init::slow) {
      targets = usual_kline_addresses();
      targets.parts.insert(targets.parts.begin(), {{address, address}, {address & 0x7FU, address & 0x7FU}});
    }
    const std::vector<std::uint32_t> candidates = targets.numbers();
    const auto answering = std::ranges::find_if(candidates, [&](std::uint8_t target) {
      channel->set_target(target);
      return !kline::is_functional(target) && discovery.ask(*channel, Protocol::kwp, "\x3e\x01");
    });
    if (answering != candidates.end()) {
      const FoundEcu ecu = ecu_at(static_cast<std::uint8_t>(*answering), init, address);
      if (std::ranges::count(discovery.found, ecu.name, &FoundEcu::name) == 0) {
        discovery.note("an ECU answers at " + ecu.where());
        discovery.add(ecu, *channel);
      }
    } else if (init == Init::none) {
      return false;
    } else {
      discovery.note(
          fmt::format("a unit woke at {:#04x}, but does not answer \"tester present\": it may speak "
                      "ISO 9141 or KW1281, which feeler does not",
                      address));
    }
    // While it is awake it may answer requests that are meant for others.
    discovery.clock.sleep_for(settings.p3_max);
    return true;
  });
}

void find_on_kline(Discovery& discovery, Stream& elm327, const Elm327KlineSettings& settings,
                   std::optional<Init> only) {
  const std::vector<Init> inits = only ? std::vector{*only} : std::vector{Init::fast, Init::slow};
  call_all(discovery, settings.addresses.source, inits, [&](std::uint8_t address, Init init) {
    const auto channel = open_elm327(discovery.clock, std::make_unique<BorrowedStream>(elm327),
                                     Elm327KlineSettings{{address, settings.addresses.source}, init});
    if (!discovery.ask(*channel, Protocol::kwp, "\x3e\x01")) return false;
    const FoundEcu ecu = ecu_at(address, init, address);
    discovery.note("an ECU answers at " + ecu.where());
    discovery.add(ecu, *channel);
    discovery.clock.sleep_for(KlineSettings().p3_max);
    return true;
  });
}

}  // namespace feeler
