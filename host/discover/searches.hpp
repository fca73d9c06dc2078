// The search on each kind of link. Each adds to the discovery's ECUs, also when it then throws LinkError.
#pragma once

#include "host/board/bus.hpp"
#include "host/discover/discovery.hpp"
#include "transports/datagram.hpp"

namespace feeler {

void find_on_can(Discovery& discovery, CanBus& bus, const IsoTpSettings& settings);
void find_on_can(Discovery& discovery, Stream& elm327, const Elm327CanSettings& settings);

/// With `only`, no other wake-up is tried.
void find_on_kline(Discovery& discovery, Stream& port, const KlineSettings& settings,
                   std::optional<kline::Init> only);
void find_on_kline(Discovery& discovery, Stream& elm327, const Elm327KlineSettings& settings,
                   std::optional<kline::Init> only);

/// DoIP's vehicle identification request, for UDP.
Bytes identification_request();
/// `announcements` are the answers to that. With none, the network's endpoint is tried as an entity.
void find_on_doip(Discovery& discovery, const DoipNetwork& network,
                  const std::vector<Datagram>& announcements);

}  // namespace feeler
