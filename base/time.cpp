#include "base/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace feeler {

Duration parse_duration(std::string_view text, std::string_view what) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array<Unit, 7> units{
      {{"us", 1e-6}, {"ms", 1e-3}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  constexpr double longest_s = 10 * 365 * 86400.0;
  const auto refusal = [&] {
    return UsageError(fmt::format("{}: {} is not a duration", what, quote(text)),
                      "write it like 250ms, 90s, 10m or 8h");
  };

  double total_s = 0;
  std::string_view rest = text;
  do {
    double number = 0;
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), number, std::chars_format::fixed);
    if (error != std::errc() || !(number >= 0)) throw refusal();
    const bool first = rest.size() == text.size();
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    if (rest.starts_with(' ')) rest.remove_prefix(1);
    const auto* unit = std::ranges::find_if(units, [&](const Unit& u) { return rest.starts_with(u.first); });
    if (unit != units.end()) {
      number *= unit->second;
      rest.remove_prefix(unit->first.size());
    } else if (!first || !rest.empty()) {
      throw refusal();
    }
    total_s += number;
  } while (!rest.empty());
  if (total_s > longest_s) throw refusal();
  return std::chrono::round<Duration>(std::chrono::duration<double>(total_s));
}

std::string format_duration(Duration duration) {
  const double s = to_seconds(duration);
  const auto whole = static_cast<long>(s);
  if (duration == 0s) return "0 s";
  if (s < 0.9995e-3) return fmt::format("{:.3g} us", s * 1e6);
  if (s < 0.9995) return fmt::format("{:.3g} ms", s * 1e3);
  if (s < 60) return fmt::format("{:.3g} s", s);
  if (s < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace feeler
