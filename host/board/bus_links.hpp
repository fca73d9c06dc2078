// The kinds of link that reach ECUs, and the settings that they share. docs/can.md and
// docs/serial-ecus.md list their keys.
#pragma once

#include "host/board/bus.hpp"
#include "host/board/draft.hpp"
#include "transports/can/frame.hpp"
#include "transports/kline/connection.hpp"
#include "transports/kline/frame.hpp"

namespace feeler {

LinkOpener read_can(BoardDraft& draft);
LinkOpener read_slcan(BoardDraft& draft);
LinkOpener read_doip(BoardDraft& draft);
LinkOpener read_kline(BoardDraft& draft);
LinkOpener read_elm327(BoardDraft& draft);
LinkOpener read_rfc2217(BoardDraft& draft);

/// Gives the board its bus. The deny-list has been read.
void offer_bus(BoardDraft& draft, Bus::Carrier carrier, const LinkOpener& open);
/// Fills in an ECU's addresses where the link has none, for a use that needs none.
void suppose_addresses(BoardDraft& draft);

/// Opens an adapter's PORT: a serial port, or else tcp://, rfc2217:// or unix: and an address.
std::function<std::unique_ptr<Stream>()> read_adapter_port(BoardDraft& draft, unsigned default_baud);

/// Reads tx, rx and id_bits.
std::pair<CanId, CanId> read_can_ids(BoardDraft& draft, std::optional<std::pair<CanId, CanId>> defaults = {});
/// Reads target, source and functional.
kline::Addresses read_kline_addresses(BoardDraft& draft);
std::optional<std::uint8_t> read_init_address(BoardDraft& draft);

/// Prints a warning about a setting that is likely to be wrong, but works with some hardware.
void warn_of(const Settings& link, const std::string& key, const std::string& text);

/// Throws UsageError for a functional address under `key`, unless the board file allows those.
void guard_address(BoardDraft& draft, const std::string& key, bool functional);

std::optional<std::uint8_t> read_byte(const Settings& link, const std::string& key);
/// A byte that "none" turns off.
std::optional<std::uint8_t> read_byte_or_none(const Settings& link, const std::string& key,
                                              std::uint8_t by_default);
/// One of a few rates in bit/s.
std::optional<unsigned> read_rate(const Settings& link, const std::string& key,
                                  const std::vector<unsigned>& rates);

}  // namespace feeler
