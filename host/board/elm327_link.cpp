// elm327:PORT.
#include "host/board/bus_links.hpp"
#include "transports/elm327/channel.hpp"

namespace feeler {
namespace {

constexpr unsigned usual_baud = Elm327CanSettings().baud;

Elm327CanSettings read_can_settings(BoardDraft& draft) {
  Elm327CanSettings settings;
  std::tie(settings.tx, settings.rx) = read_can_ids(draft, std::pair{settings.tx, settings.rx});
  if (settings.tx.extended != settings.rx.extended) {
    draft.link.reject("rx", "is not as wide as \"tx\"", "an ELM327 needs both ids in 11 bits, or both in 29");
  }
  settings.bitrate = read_rate(draft.link, "bitrate", {250'000, 500'000}).value_or(settings.bitrate);
  // An adapter behind Wi-Fi or Bluetooth has a serial line too, inside it.
  settings.baud = static_cast<unsigned>(draft.link.integer("baud", 5, 100'000'000).value_or(usual_baud));
  return settings;
}

Elm327KlineSettings read_kline_settings(BoardDraft& draft) {
  if (draft.board.dialect.name == draft.scheme.default_dialect) {
    warn_of(draft.link, "bus",
            "K-line ECUs speak KWP2000, and the guard of the uds dialect does not know its hazards; set "
            "dialect = \"kwp\"");
  }
  return {.addresses = read_kline_addresses(draft),
          .init = static_cast<kline::Init>(draft.link.choice("init", {"fast", "5-baud"}).value_or(0)),
          .init_address = read_init_address(draft)};
}

template <class BusSettings>
LinkOpener opener_for(BoardDraft& draft, const BusSettings& settings) {
  const auto open_line = [tap = draft.tap, open_port = read_adapter_port(draft, usual_baud)] {
    return tap.serial(open_port());
  };
  offer_bus(draft, settings, open_line);
  return [&clock = draft.clock, open_line, settings] { return open_elm327(clock, open_line(), settings); };
}

}  // namespace

LinkOpener read_elm327(BoardDraft& draft) {
  const bool on_kline = draft.link.choice("bus", {"can", "kline"}) == 1U;
  return on_kline ? opener_for(draft, read_kline_settings(draft))
                  : opener_for(draft, read_can_settings(draft));
}

}  // namespace feeler
