// What the UDS (ISO 14229) and KWP2000 (ISO 14230) standards say about services and replies.
#pragma once

#include <functional>
#include <span>

#include "host/core/query.hpp"

namespace feeler {

/// Stored by number.
enum class Protocol : std::uint8_t { uds, kwp };

/// What follows a service's own byte, and selects what it acts on.
enum class Selector : std::uint8_t {
  none,
  sub_function,  ///< one byte. In UDS its top bit suppresses a positive reply
  local_id,      ///< one byte
  identifier,    ///< two bytes
  routine,       ///< a sub-function, then a two-byte identifier
  memory,        ///< one byte that gives the sizes of the address and the length after it
};

struct Service {
  std::uint8_t id = 0;
  std::string_view name;  ///< as in a board file's allow-list
  Selector selector = Selector::none;
  bool read_only = false;
};

namespace sid {
inline constexpr std::uint8_t session_control = 0x10, ecu_reset = 0x11, read_data = 0x22,
                              security_access = 0x27, routine_control = 0x31, request_download = 0x34,
                              request_upload = 0x35, transfer_data = 0x36, transfer_exit = 0x37,
                              tester_present = 0x3e, negative_reply = 0x7f;
/// Added to a service's id in its positive reply.
inline constexpr std::uint8_t positive = 0x40;
}  // namespace sid

inline constexpr std::uint8_t suppress_bit = 0x80;

/// Negative response codes.
namespace nrc {
inline constexpr std::uint8_t general_reject = 0x10, no_service = 0x11, no_sub_function = 0x12,
                              wrong_length = 0x13, reply_too_long = 0x14, busy = 0x21, kwp_in_progress = 0x23,
                              sequence_error = 0x24, out_of_range = 0x31, security_denied = 0x33,
                              pending = 0x78, sub_function_not_in_session = 0x7e,
                              service_not_in_session = 0x7f, kwp_not_in_session = 0x80;
}  // namespace nrc

std::span<const Service> services_of(Protocol protocol);
/// One that the standard does not define has no name, no selector, and is not read-only.
Service service_of(Protocol protocol, std::uint8_t id);

/// Whether the top bit of this service's second byte suppresses a positive reply.
bool has_suppress_bit(Protocol protocol, std::uint8_t id);
/// The same request, but asking for a positive reply if it did not.
Bytes audible(Protocol protocol, ByteView request);

/// The two requests of security access. A level is the odd sub-function that asks for its seed.
bool is_seed_request(ByteView request);
bool is_key(ByteView request);
bool is_key_for(ByteView seed_request, ByteView key);

/// Whether the request starts a download or an upload, and whether it is any step of one.
bool starts_transfer(ByteView request);
bool is_transfer_step(ByteView request);
/// Whether a transfer is under way after these requests.
bool is_within_transfer(const Sequence& requests);

/// The detail of a search's request that is refused because it, or its set-up, would go over a budget.
inline constexpr std::uint16_t over_budget = 1;

/// No request starts as a negative reply does, so an input that does stands for traffic below diagnostics.
inline bool is_injection(ByteView input) {
  return !input.empty() && byte_at(input, 0) == sid::negative_reply;
}

/// The code of a negative reply.
std::optional<std::uint8_t> code_of(ByteView reply);
/// "security access denied"; empty for a code that the standards do not name.
std::string_view name_of_code(std::uint8_t code);
/// Whether the code says that the request belongs to another diagnostic session.
bool is_session_code(std::uint8_t code);

/// What a search needs to know of a device that speaks a diagnostic protocol.
struct DiagnosticInfo {
  Protocol protocol = Protocol::uds;
  /// Every request that the guard allows starts with one of these.
  std::vector<Bytes> openings;
  Bytes vin;
  /// Whether a session that the ECU turns out to have is mapped too, besides those that were listed.
  bool explores_sessions = false;
  /// Downloads and uploads, each with all the requests that lead up to it.
  std::vector<Sequence> transfers;
  /// Makes an input from this random number for the layers below diagnostics. Null if they are off.
  std::function<Input(std::uint64_t)> injection;
  /// The saved state of a scan that the map starts from; empty for none.
  Bytes scan;
};

}  // namespace feeler
