#include "host/board/bus_links.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/printable.hpp"
#include "host/board/links.hpp"
#include "transports/rfc2217/stream.hpp"
#include "transports/socket.hpp"

namespace feeler {
namespace {

using PortOpener = std::function<std::unique_ptr<Stream>()>;

PortOpener read_remote_port(BoardDraft& draft, std::string_view address, unsigned default_baud) {
  return [&clock = draft.clock, endpoint = Endpoint::parse(address),
          settings = read_serial_settings(draft.link, default_baud)] {
    return open_rfc2217(clock, connect_tcp(clock, endpoint), settings);
  };
}

}  // namespace

LinkOpener read_rfc2217(BoardDraft& draft) {
  return read_remote_port(draft, draft.address, SerialSettings().baud);
}

void offer_bus(BoardDraft& draft, Bus::Carrier carrier, const LinkOpener& open) {
  draft.board.bus = std::make_shared<const Bus>(
      Bus{std::move(carrier), [emulator = draft.emulator, open] { return emulator->open_when_ready(open); },
          draft.denied});
}

void suppose_addresses(BoardDraft& draft) {
  const auto suppose = [&](const std::string& key, const std::string& value) {
    if (!draft.link.has(key)) draft.link.set(key, value, draft.link.where("url"));
  };
  const std::string& scheme = draft.scheme.name;
  if (scheme == "can" || scheme == "slcan") {
    suppose("tx", "0x7e0");
    suppose("rx", "0x7e8");
  } else if (scheme == "doip" || scheme == "kline" ||
             (scheme == "elm327" && draft.link.is_word("bus", "kline"))) {
    suppose("target", "0x10");
  }
}

PortOpener read_adapter_port(BoardDraft& draft, unsigned default_baud) {
  const auto take_prefix = [&](std::string_view prefix) {
    const bool found = draft.address.starts_with(prefix);
    if (found) draft.address.erase(0, prefix.size());
    return found;
  };
  if (take_prefix("rfc2217://")) return read_remote_port(draft, draft.address, default_baud);
  if (take_prefix("tcp://")) {
    return [&clock = draft.clock, endpoint = Endpoint::parse(draft.address)] {
      return connect_tcp(clock, endpoint);
    };
  }
  if (take_prefix("unix:"))
    return [&clock = draft.clock, path = draft.late_path()] { return connect_unix(clock, path()); };
  // As `feeler ports` prints it.
  take_prefix("serial:");
  return read_serial_port(draft, default_baud);
}

void warn_of(const Settings& link, const std::string& key, const std::string& text) {
  fmt::print(stderr, "{}: warning: {}\n", printable_text(link.where(key)), text);
}

void guard_address(BoardDraft& draft, const std::string& key, bool functional) {
  // A URL's query reaches only [link], so it cannot allow this.
  const bool allowed = draft.root.table("guard").boolean("allow_functional").value_or(false);
  if (!functional || allowed) return;
  draft.link.reject(key, "makes the address a functional one, to which every ECU listens",
                    "address one ECU, or set allow_functional = true under [guard] in a board file");
}

std::optional<std::uint8_t> read_byte(const Settings& link, const std::string& key) {
  const auto value = link.integer(key, 0, 0xFF);
  return value ? std::optional(static_cast<std::uint8_t>(*value)) : std::nullopt;
}

std::optional<std::uint8_t> read_byte_or_none(const Settings& link, const std::string& key,
                                              std::uint8_t by_default) {
  if (link.is_word(key, "none")) return std::nullopt;
  return read_byte(link, key).value_or(by_default);
}

std::optional<unsigned> read_rate(const Settings& link, const std::string& key,
                                  const std::vector<unsigned>& rates) {
  const auto rate = link.integer(key, 1, 100'000'000);
  if (!rate) return std::nullopt;
  if (std::ranges::find(rates, *rate) == rates.end()) {
    link.reject(key, fmt::format("cannot be {}", *rate),
                fmt::format("choose from {}", fmt::join(rates, ", ")));
  }
  return static_cast<unsigned>(*rate);
}

}  // namespace feeler
