// The layer below a board's diagnostic messages, for finding ECUs and for sending frames.
#pragma once

#include <variant>

#include "host/device/guard/deny_list.hpp"
#include "transports/can/isotp_channel.hpp"
#include "transports/doip/channel.hpp"
#include "transports/elm327/channel.hpp"
#include "transports/kline/channel.hpp"
#include "transports/socket.hpp"

namespace feeler {

struct DoipNetwork {
  Endpoint endpoint;
  DoipSettings settings;
  std::function<std::unique_ptr<Stream>(const Endpoint&)> connect;
};

struct Bus {
  using Carrier =
      std::variant<IsoTpSettings, DoipNetwork, KlineSettings, Elm327CanSettings, Elm327KlineSettings>;

  Carrier carrier;
  /// Gives a CanBus that hears every id under ISO-TP, and otherwise a Stream. It starts the emulator.
  LinkOpener open;
  DenyList denied;

  template <class Kind>
  std::unique_ptr<Kind> open_as() const {
    return std::unique_ptr<Kind>(static_cast<Kind*>(open().release()));
  }
};

}  // namespace feeler
