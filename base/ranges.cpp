#include "base/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/url.hpp"
#include "base/words.hpp"

namespace feeler {

Ranges Ranges::parse(std::string_view text, std::uint32_t most, std::string_view what) {
  std::string compact(text);
  std::erase(compact, ' ');
  Ranges ranges;
  std::string_view rest = compact;
  do {
    const std::string_view part = take_until(rest, ',');
    const std::size_t dash = part.find('-');
    const auto first = parse_integer(part.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_integer(part.substr(dash + 1));
    if (!first || !last || *first > *last || *last > most) {
      throw UsageError(fmt::format("{} cannot be {}", what, quote(text)),
                       fmt::format("give numbers or rising ranges up to {:#x}, as in 0x10-0x1f,0x40", most));
    }
    ranges.parts.push_back({static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last)});
  } while (!rest.empty());
  return ranges;
}

bool Ranges::contains(std::uint32_t number) const {
  return std::ranges::any_of(parts, [&](Range part) { return number >= part.first && number <= part.last; });
}

std::uint64_t Ranges::size() const {
  std::uint64_t count = 0;
  for (const Range part : parts) count += std::uint64_t{part.last} - part.first + 1;
  return count;
}

std::uint32_t Ranges::at(std::uint64_t index) const {
  auto part = parts.begin();
  for (; index > part->last - part->first; ++part) index -= std::uint64_t{part->last} - part->first + 1;
  return part->first + static_cast<std::uint32_t>(index);
}

std::vector<std::uint32_t> Ranges::numbers() const {
  std::vector<std::uint32_t> all;
  std::unordered_set<std::uint32_t> seen;
  for (std::uint64_t i = 0, count = size(); i < count; ++i) {
    if (seen.insert(at(i)).second) all.push_back(at(i));
  }
  return all;
}

std::string Ranges::text() const {
  std::string all;
  for (const Range part : parts) {
    all += fmt::format("{}{:#x}", all.empty() ? "" : ",", part.first);
    if (part.last != part.first) all += fmt::format("-{:#x}", part.last);
  }
  return all;
}

}  // namespace feeler
