// How much of the reference rig's line rate a replay spends on input bytes, in simulated time.
#include <fmt/core.h>

#include "base/random.hpp"
#include "host/replay/replayer.hpp"
#include "tests/sim/simulated_board.hpp"

namespace feeler {
namespace {

constexpr std::size_t input_count = 10'000;
constexpr double line_bytes_per_second = 115200.0 / 10;
constexpr std::size_t target_size = 64;
constexpr double target_share = 0.8;

class RandomInputs final : public EntrySource {
 public:
  explicit RandomInputs(std::size_t size) : size_(size) {}

  std::optional<Entry> next() override {
    if (made_++ == input_count) return std::nullopt;
    Input input;
    while (input.size() < size_) push_byte(input, random_.next());
    return Entry{.content = {{}, input}};
  }

 private:
  std::size_t size_, made_ = 0;
  Random random_{1};
};

/// The dearest verdict to send back: it has an offset and a detail.
feeler_verdict verdict_on(const std::uint8_t* data, std::size_t size) {
  return feeler_with_reply(feeler_incorrect_at(size / 2), data, size);
}

double share_of_line_rate(std::size_t size) {
  SimulatedClock clock;
  SimulatedBoard board(clock, {}, {.run = [](SimulatedBoard&, const std::uint8_t* data, std::size_t count) {
                         return verdict_on(data, count);
                       }});
  Device device(clock, board.device_config());
  device.connect();

  std::size_t bytes = 0;
  const auto count_if_right = [&](const ReplayedEntry& entry) {
    const Replayed& one = entry.inputs[0];
    if (one.result.detail == verdict_on(data_of(one.input), one.input.size()).detail)
      bytes += one.input.size();
  };
  const auto print = [](const std::string& text) { fmt::print("{}\n", text); };
  KnownFaults known;
  RandomInputs inputs(size);
  const Time start = clock.now();
  Replayer(device, known, {}, {.on_entry = count_if_right, .on_stray_fault = print, .note = print})
      .run(inputs);
  return static_cast<double>(bytes) / to_seconds(clock.now() - start) / line_bytes_per_second;
}

}  // namespace
}  // namespace feeler

int main() {
  using namespace feeler;
  bool met = true;
  for (const std::size_t size : {8, 16, 64, 256}) {
    const double share = share_of_line_rate(size);
    const bool missed = size == target_size && share < target_share;
    fmt::print("random inputs of {:3} bytes: {:.1f}% of the line rate{}\n", size, 100 * share,
               missed ? "  MISSED" : "");
    met = met && !missed;
  }
  return met ? 0 : 1;
}
