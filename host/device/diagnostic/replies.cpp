#include "host/device/diagnostic/replies.hpp"

#include <algorithm>

namespace feeler {
namespace {

/// Whether `reply` repeats these bytes of `request` after its service id. Bytes that one of them
/// lacks prove nothing.
bool repeats(ByteView request, ByteView reply, std::size_t from, std::size_t size) {
  return request.size() < from + size || reply.size() < 1 + size ||
         request.substr(from, size) == reply.substr(1, size);
}

bool echoes(Protocol protocol, ByteView request, ByteView reply) {
  const Service service = service_of(protocol, byte_at(request, 0));
  switch (service.selector) {
    case Selector::sub_function:
      return repeats(audible(protocol, request), audible(protocol, request[0] + Bytes(reply.substr(1))), 1,
                     1);
    case Selector::routine:
      return request.size() < 4 || repeats(request.substr(1), reply.substr(1), 1, 2);
    case Selector::identifier:
    case Selector::local_id: {
      // Of several identifiers, the reply starts with the first that the ECU supports.
      const std::size_t size = service.selector == Selector::identifier ? 2 : 1;
      for (std::size_t at = 1; at + size <= request.size(); at += size) {
        if (repeats(request, reply, at, size)) return true;
      }
      return request.size() <= size;
    }
    case Selector::memory:
    case Selector::none:
      break;
  }
  return true;
}

bool is_about_state(std::uint8_t code) {
  return (code >= nrc::busy && code <= 0x26) || (code >= 0x33 && code <= 0x37) || code == 0x70 ||
         (code >= nrc::sub_function_not_in_session && code <= 0x94);
}

}  // namespace

bool could_answer(Protocol protocol, ByteView request, ByteView reply) {
  if (reply.empty()) return false;
  if (code_of(reply)) return reply[1] == request[0];
  return byte_at(reply, 0) == static_cast<std::uint8_t>(byte_at(request, 0) + sid::positive) &&
         echoes(protocol, request, reply);
}

Result verdict_of(Protocol protocol, const Bytes& reply) {
  const auto code = code_of(reply);
  if (!code) {
    const auto detail = static_cast<std::uint16_t>(0x100 + std::min<std::size_t>(reply.size(), 0xfff));
    return {.outcome = Outcome::complete, .detail = detail, .reply = reply};
  }
  Result result{.outcome = Outcome::incorrect, .detail = *code, .reply = reply};
  if (*code == nrc::no_service) result.offset = 0;
  // In KWP2000 this code also stands for a bad format, anywhere.
  if (*code == nrc::no_sub_function && protocol == Protocol::uds) result.offset = 1;
  if (*code == nrc::wrong_length) result.outcome = Outcome::wrong_length;
  if (*code == nrc::pending) result.outcome = Outcome::unknown;
  if (is_about_state(*code)) result.outcome = Outcome::blocked;
  return result;
}

bool is_reset(Protocol protocol, ByteView request) {
  constexpr std::uint8_t kwp_stop_session = 0x20, kwp_stop_communication = 0x82;
  const std::uint8_t service = byte_at(request, 0);
  return service == sid::ecu_reset ||
         (protocol == Protocol::kwp && (service == kwp_stop_session || service == kwp_stop_communication));
}

bool starts_bootloader(Protocol protocol, ByteView request) {
  const Bytes loud = audible(protocol, request);
  return loud.starts_with("\x10\x02") || (protocol == Protocol::kwp && loud.starts_with("\x10\x85"));
}

bool may_restart(Protocol protocol, ByteView request) {
  return is_reset(protocol, request) || byte_at(request, 0) == sid::session_control;
}

bool renews_session(ByteView request) {
  using namespace std::string_view_literals;
  return request == "\x3e\x00"sv || request == "\x3e\x01" || request == one_byte(sid::tester_present);
}

bool warns_of_lockout(ByteView reply) {
  const std::uint8_t code = code_of(reply).value_or(0);
  return code >= 0x35 && code <= 0x37;
}

}  // namespace feeler
