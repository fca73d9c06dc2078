// Raw frames: signals at and beyond their limits where a DBC file gives them, and otherwise bytes.
#include <algorithm>
#include <array>

#include "host/injection/makers.hpp"
#include "transports/can/addressing.hpp"

namespace feeler::injection {
namespace {

constexpr std::size_t most_frames_in_input = 8;

std::uint64_t valid_value(Random& random, const dbc::Signal& signal) {
  const std::uint64_t count = signal.most - signal.least + 1;
  return signal.least + (count == 0 ? random.next() : random.next() % count);
}

std::uint64_t edge_value(Random& random, const dbc::Signal& signal) {
  const std::uint64_t ones = signal.mask();
  const std::array<std::uint64_t, 11> values{
      signal.least, signal.least - 1, signal.most,  signal.most + 1, 0, 1, ones,
      ones - 1,     ones / 2,         ones / 2 + 1, random.next()};
  return random.pick(values);
}

/// Most signals are valid, so that the ECU gets as far as the one or two that are not.
Bytes shaped_data(Random& random, const dbc::Message& message) {
  Bytes data(message.size, '\0');
  if (message.signals.empty()) return data;
  const dbc::Signal* const target = &random.pick(message.signals);
  const dbc::Signal* const second = random.chance(0.3) ? &random.pick(message.signals) : nullptr;
  const auto page = target->only_at ? target->only_at : random.pick(message.signals).only_at;
  for (const dbc::Signal& signal : message.signals) {
    if (signal.only_at && signal.only_at != page) continue;
    const bool is_target = &signal == target || &signal == second;
    signal.write(data, is_target                       ? edge_value(random, signal)
                       : signal.is_multiplexer && page ? *page
                                                       : valid_value(random, signal));
  }
  return data;
}

Bytes blind_data(Random& random, std::size_t size) {
  constexpr std::array<std::uint8_t, 7> edges{0x00, 0x00, 0x01, 0x7F, 0x80, 0xFE, 0xFF};
  const double wild = random.fraction();
  Bytes data;
  while (data.size() < size) push_byte(data, random.chance(wild) ? random.below(0x100) : random.pick(edges));
  return data;
}

CanFrame raw_frame(Random& random, const RawFrames& frames) {
  const std::size_t odd_size = size_of_length_code(random.below(frames.fd ? 16 : classic_frame_size + 1));
  CanFrame frame;
  do {
    frame.id = CanId::of(frames.ids.at(random.next() % frames.ids.size()));
  } while (!frames.takes(frame.id));
  // In a wide range of ids, the few that are described get most of the frames.
  auto message =
      std::ranges::find(frames.messages, frame.id.value, [](const auto& one) { return one.id.value; });
  if (message == frames.messages.end() && !frames.messages.empty() && random.chance(0.75))
    message = frames.messages.begin() + static_cast<std::ptrdiff_t>(random.below(frames.messages.size()));
  if (message != frames.messages.end()) {
    frame = {message->id,
             random.chance(0.9) ? shaped_data(random, *message) : blind_data(random, message->size)};
  } else {
    frame.data = blind_data(random, classic_frame_size);
  }
  if (random.chance(0.1)) frame.data.resize(odd_size, '\xff');
  frame.fd = frame.data.size() > classic_frame_size;
  return frame;
}

}  // namespace

bool RawFrames::takes(CanId id) const {
  return ids.contains(id.value) && !is_diagnostic(id) && std::ranges::count(reserved, id) == 0;
}

Bytes make_raw_frames(Random& random, const RawFrames& frames) {
  Writer out(Kind::raw);
  for (std::size_t count = 1 + random.below(most_frames_in_input); count > 0; --count) {
    out.raw(raw_frame(random, frames));
    // An ECU may read a mailbox only once in each cycle.
    if (count > 1) out.pause(10ms);
  }
  return out.input();
}

}  // namespace feeler::injection
