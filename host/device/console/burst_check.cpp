#include "host/device/console/burst_check.hpp"

#include <algorithm>
#include <array>

namespace feeler {

std::optional<Duration> byte_gap_needed(Terminal& terminal, ByteView line) {
  constexpr std::array<Duration, 3> gaps{1ms, 5ms, 20ms};
  // With fewer, a noisy line could fail each burst and pass each paced try by chance.
  constexpr int rounds = 6;
  if (!terminal.arrives(line, gaps.back())) return std::nullopt;
  auto gap = gaps.begin();
  for (int round = 0; round < rounds; ++round) {
    if (terminal.arrives(line, 0s)) return std::nullopt;
    gap = std::find_if(gap, gaps.end(), [&](Duration each) { return terminal.arrives(line, each); });
    if (gap == gaps.end()) return std::nullopt;
  }
  return *gap;
}

}  // namespace feeler
