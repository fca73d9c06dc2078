#include "host/search/survey/step.hpp"

#include <algorithm>
#include "base/endian.hpp"

namespace feeler::survey {
namespace {

using Kind = Step::Kind;

/// Reserved in UDS, so the reply to it shows how an absent sub-function is turned down.
constexpr unsigned reserved_sub_function = 0x7f;

Bytes zeros(std::size_t count) { return Bytes(count, '\0'); }

std::vector<Bytes> selector_requests(Protocol protocol, const Step& step) {
  const unsigned count = has_suppress_bit(protocol, byte_at(step.head, 0)) ? suppress_bit : 0x100;
  std::vector<Bytes> requests;
  requests.reserve(count);
  for (unsigned value = 0; value < count; ++value)
    requests.push_back(step.head + one_byte(value) + zeros(step.from));
  return requests;
}

/// Each is for one byte at address 0.
std::vector<Bytes> format_requests(const Step& step) {
  std::vector<Bytes> requests;
  for (unsigned length_size = 1; length_size <= 4; ++length_size) {
    for (unsigned address_size = 1; address_size <= 4; ++address_size) {
      requests.push_back(step.head + one_byte(length_size << 4 | address_size) +
                         zeros(address_size + length_size - 1) + '\x01');
    }
  }
  return requests;
}

std::vector<Bytes> identifier_requests(const Step& step) {
  std::vector<Bytes> requests;
  for (std::uint32_t identifier = step.from; identifier < step.to; ++identifier) {
    if ((identifier - step.from) % step.width == 0) requests.push_back(step.head);
    requests.back() += identifier_bytes(identifier);
  }
  return requests;
}

/// Some ECUs look only at the first identifier, and some want all to be known.
std::vector<Bytes> grouping_requests(const Step& step) {
  const Bytes known = step.head.substr(0, 2);
  Bytes absent;
  for (std::uint32_t i = 1; i < step.width; ++i) absent += step.head.substr(2);
  return {one_byte(sid::read_data) + absent + known, one_byte(sid::read_data) + known + absent};
}

std::vector<Bytes> value_requests(const Step& step) {
  constexpr std::size_t most_bytes = 12;
  std::vector<Bytes> requests;
  for (std::size_t at = step.from; at < std::min(step.head.size(), step.from + most_bytes); ++at) {
    for (const unsigned value : {0x01, 0x02, 0x7f, 0x80, 0xfe, 0xff}) {
      requests.emplace_back(step.head)[at] = static_cast<char>(value);
    }
  }
  // All ones is "any" or "all" in masks, groups and record numbers.
  requests.push_back(step.head.substr(0, step.from) + Bytes(step.head.size() - step.from, '\xff'));
  return requests;
}

}  // namespace

Bytes identifier_bytes(std::uint32_t identifier) { return big_endian_bytes(identifier, 2); }

std::vector<Bytes> requests_of(Protocol protocol, const Step& step) {
  std::vector<Bytes> requests;
  switch (step.kind) {
    case Kind::service:
      return {step.head + zeros(step.from)};
    case Kind::padding:
      return {step.head + one_byte(reserved_sub_function) + zeros(step.from)};
    case Kind::selectors:
      return selector_requests(protocol, step);
    case Kind::lengths:
      for (std::uint32_t count = step.from; count < step.to; ++count)
        requests.push_back(step.head + zeros(count));
      break;
    case Kind::formats:
      return format_requests(step);
    case Kind::identifiers:
      return identifier_requests(step);
    case Kind::recheck:
      return {step.head};
    case Kind::grouping:
      return grouping_requests(step);
    case Kind::values:
      return value_requests(step);
    case Kind::session:
      break;
  }
  return requests;
}

}  // namespace feeler::survey
