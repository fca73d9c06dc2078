#include "host/device/shim/replies.hpp"

#include <array>

#include "base/endian.hpp"
#include "feeler/shim.h"
#include "feeler/wire.h"

namespace feeler::shim {
namespace {

constexpr std::size_t smallest_slot = 24;

std::optional<std::uint32_t> take_number(ByteView& bytes) {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32 && !bytes.empty(); shift += 7) {
    const std::uint32_t byte = byte_at(bytes, 0);
    bytes.remove_prefix(1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void read_record(ByteView bytes, Greeting& greeting) {
  const auto word = [&](std::size_t index) { return little_endian<std::uint32_t>(bytes, 4 * index); };
  const auto nonzero = [&](std::size_t index) {
    return word(index) != 0 ? std::optional(word(index)) : std::nullopt;
  };

  const std::uint32_t place = word(FEELER_RECORD_PLACE);
  if ((place ^ word(FEELER_RECORD_PLACE_CHECK)) == FEELER_RECORD_MAGIC && place >> 16 != FEELER_PLACE_NONE) {
    greeting.place = {static_cast<std::uint8_t>(place), static_cast<std::uint8_t>(place >> 8)};
  }

  std::uint32_t sum = FEELER_RECORD_MAGIC;
  for (std::size_t i = FEELER_RECORD_CAUSE; i < FEELER_RECORD_FAULT_CHECK; ++i) sum += word(i);
  const std::uint32_t cause = word(FEELER_RECORD_CAUSE);
  if (sum != word(FEELER_RECORD_FAULT_CHECK) || cause == FEELER_FAULT_NONE) return;
  Fault fault{cause == FEELER_FAULT_WATCHDOG    ? Fault::Cause::watchdog
              : cause == FEELER_FAULT_ASSERT    ? Fault::Cause::assertion
              : cause == FEELER_FAULT_MEMORY    ? Fault::Cause::memory_changed
              : cause == FEELER_FAULT_SANITIZER ? Fault::Cause::sanitizer
                                                : Fault::Cause::exception,
              nonzero(FEELER_RECORD_PC), nonzero(FEELER_RECORD_LR), nonzero(FEELER_RECORD_STATUS),
              nonzero(FEELER_RECORD_ADDRESS)};
  // A call through a null pointer really does fault at address 0.
  if (fault.cause == Fault::Cause::exception && (fault.lr || fault.status) && !fault.pc) fault.pc = 0;
  greeting.fault = fault;
}

}  // namespace

std::optional<Greeting> decode_greeting(ByteView payload) {
  constexpr std::size_t fixed_size = 9;
  constexpr std::size_t record_size = sizeof(feeler_record);
  if (payload.size() < 3) return std::nullopt;
  Greeting greeting{.tag = byte_at(payload, 1), .version = byte_at(payload, 2)};
  if (greeting.version != FEELER_WIRE_VERSION) return greeting;
  if (payload.size() < fixed_size) return std::nullopt;

  greeting.flags = byte_at(payload, 3);
  greeting.slots = byte_at(payload, 4);
  greeting.slot_size = byte_at(payload, 5);
  greeting.expected = byte_at(payload, 6);
  greeting.max_input = little_endian<std::uint16_t>(payload, 7);
  if (greeting.slots == 0 || greeting.slots > 16 || greeting.slot_size < smallest_slot ||
      greeting.max_input == 0 || greeting.max_input > 0x7fff) {
    return std::nullopt;
  }
  payload.remove_prefix(fixed_size);
  if ((greeting.flags & FEELER_HAS_RECORD) != 0) {
    if (payload.size() < record_size) return std::nullopt;
    read_record(payload, greeting);
    payload.remove_prefix(record_size);
  }
  if ((greeting.flags & FEELER_OVERRAN) != 0) greeting.fault = Fault{.cause = Fault::Cause::canary};
  greeting.identity = payload.substr(0, 64);
  return greeting;
}

std::optional<Chunk> decode_results(ByteView payload, Wants wants) {
  static constexpr std::array outcomes{Outcome::incorrect, Outcome::incomplete, Outcome::complete,
                                       Outcome::blocked};
  if (payload.size() < 3) return std::nullopt;
  Chunk chunk{.first = byte_at(payload, 2)};
  payload.remove_prefix(3);

  const std::array wanted{wants.offset, wants.detail, wants.cycles};
  std::array<std::uint32_t, 3> extras{};
  while (!payload.empty()) {
    const unsigned head = byte_at(payload, 0);
    payload.remove_prefix(1);
    for (std::size_t i = 0; i < extras.size() && (head & FEELER_RESULT_EXTRAS) != 0; ++i) {
      const auto value = wanted[i] ? take_number(payload) : 0;
      if (!value) return std::nullopt;
      extras[i] = *value;
    }
    Result result{.outcome = outcomes[head >> FEELER_RESULT_KIND_SHIFT]};
    if (extras[0] != 0 && result.outcome == Outcome::incorrect) result.offset = extras[0] - 1;
    if (extras[1] != 0) result.detail = static_cast<std::uint16_t>(extras[1] - 1);
    if (wants.cycles) result.cycles = extras[2];
    // Through the assist's filter, extras belong to the one result that they follow.
    const Result filtered{.outcome = result.outcome, .is_filtered = true};
    chunk.results.push_back(wants.only_new && (head & FEELER_RESULT_EXTRAS) == 0 ? filtered : result);
    chunk.results.insert(chunk.results.end(), head & FEELER_RESULT_RUN, wants.only_new ? filtered : result);
    if (chunk.first + chunk.results.size() > 256) return std::nullopt;
  }
  return chunk;
}

}  // namespace feeler::shim
