// Moments and durations, as values and as text.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace feeler {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// A deadline that does not come.
inline constexpr Time never = Time::max();

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
constexpr Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

/// Reads "250ms", "90s", "1.5m", "1h30m" or "2d"; a bare number is seconds. Throws UsageError,
/// naming `what`.
Duration parse_duration(std::string_view text, std::string_view what);
/// For people: "37 us", "250 ms", "12.5 s", "3m05s", "8h00m".
std::string format_duration(Duration duration);

}  // namespace feeler
