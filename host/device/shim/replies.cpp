#include "host/device/shim/replies.hpp"

#include <array>

#include "base/endian.hpp"
#include "feeler/shim.h"
#include "feeler/wire.h"

namespace feeler::shim {
namespace {

constexpr std::size_t smallest_slot = 24, most_results = 256;
constexpr std::array outcomes{Outcome::incorrect, Outcome::incomplete, Outcome::complete, Outcome::blocked};

/// The offset, the detail and the cycles, as they are sent.
using Extras = std::array<std::uint32_t, 3>;

void set_extras(Result& result, const Extras& extras, Wants wants) {
  if (extras[0] != 0 && result.outcome == Outcome::incorrect) result.offset = extras[0] - 1;
  if (extras[1] != 0) result.detail = static_cast<std::uint16_t>(extras[1] - 1);
  if (wants.cycles) result.cycles = extras[2];
}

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

bool take_news(ByteView& bytes, Wants wants, Result& result) {
  const auto offset = wants.offset && result.outcome == Outcome::incorrect ? take_number(bytes) : 0;
  const auto detail = wants.detail ? take_number(bytes) : 0;
  const auto cycles = wants.cycles ? take_number(bytes) : 0;
  if (!offset || !detail || !cycles) return false;
  set_extras(result, {*offset, *detail, *cycles}, wants);
  return true;
}

/// The index of the last candidate, and then the index, the verdict and the extras of each that is news.
bool take_quiet(ByteView bytes, Wants wants, Chunk& chunk) {
  const std::size_t last = byte_at(bytes, 0);
  if (last < chunk.first) return false;
  chunk.results.assign(last + 1 - chunk.first, {.outcome = Outcome::unknown, .is_filtered = true});
  for (bytes.remove_prefix(1); bytes.size() >= 2;) {
    const std::size_t index = byte_at(bytes, 0), kind = byte_at(bytes, 1);
    bytes.remove_prefix(2);
    if (index < chunk.first || index > last || kind >= outcomes.size()) return false;
    Result& result = chunk.results[index - chunk.first] = {.outcome = outcomes[kind]};
    if (!take_news(bytes, wants, result)) return false;
  }
  return bytes.empty();
}

/// Groups of verdicts, each followed by the extras of those in it that are news.
bool take_filtered(ByteView bytes, Wants wants, std::vector<Result>& results) {
  const std::size_t count = byte_at(bytes, 0);
  for (bytes.remove_prefix(1); !bytes.empty();) {
    unsigned head = byte_at(bytes, 0);
    bytes.remove_prefix(1);
    if (head < FEELER_NEWS_TAG) {
      for (int place = 0; place < FEELER_GROUP_SIZE; ++place, head /= 3)
        results.push_back({.outcome = outcomes[head % 3], .is_filtered = true});
      continue;
    }
    head -= FEELER_NEWS_TAG;
    if (results.empty() || head >= 2 * FEELER_GROUP_SIZE) return false;
    Result& result = results[results.size() - FEELER_GROUP_SIZE + head % FEELER_GROUP_SIZE];
    result = {.outcome = head < FEELER_GROUP_SIZE ? result.outcome : Outcome::blocked};
    if (!take_news(bytes, wants, result)) return false;
  }
  if (count > results.size() || count + FEELER_GROUP_SIZE <= results.size()) return false;
  results.resize(count);
  return true;
}

bool take_runs(ByteView bytes, Wants wants, std::vector<Result>& results) {
  const std::array wanted{wants.offset, wants.detail, wants.cycles};
  Extras extras{};
  while (!bytes.empty()) {
    const unsigned head = byte_at(bytes, 0);
    bytes.remove_prefix(1);
    for (std::size_t i = 0; i < extras.size() && (head & FEELER_RESULT_EXTRAS) != 0; ++i) {
      const auto value = wanted[i] ? take_number(bytes) : 0;
      if (!value) return false;
      extras[i] = *value;
    }
    Result result{.outcome = outcomes[head >> FEELER_RESULT_KIND_SHIFT]};
    set_extras(result, extras, wants);
    results.insert(results.end(), (head & FEELER_RESULT_RUN) + 1, result);
    if (results.size() > most_results) return false;
  }
  return true;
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
  if (payload.size() < 3) return std::nullopt;
  Chunk chunk{.first = byte_at(payload, 2)};
  payload.remove_prefix(3);
  const bool is_sound = !wants.only_new || payload.empty() ? take_runs(payload, wants, chunk.results)
                        : payload.size() > 1 && payload[0] == 0
                            ? take_quiet(payload.substr(1), wants, chunk)
                            : take_filtered(payload, wants, chunk.results);
  if (!is_sound || chunk.first + chunk.results.size() > most_results) return std::nullopt;
  return chunk;
}

}  // namespace feeler::shim
