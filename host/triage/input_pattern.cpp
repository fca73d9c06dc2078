#include "host/triage/input_pattern.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace feeler {
namespace {

constexpr std::size_t longest_compared = 96;
constexpr std::size_t longest_shown = 24;

Bytes longest_common_subsequence(ByteView a, ByteView b) {
  a = a.substr(0, longest_compared);
  b = b.substr(0, longest_compared);
  const std::size_t width = b.size() + 1;
  std::vector<std::uint16_t> length((a.size() + 1) * width);
  const auto at = [&](std::size_t i, std::size_t j) -> std::uint16_t& { return length[i * width + j]; };
  for (std::size_t i = a.size(); i-- > 0;) {
    for (std::size_t j = b.size(); j-- > 0;) {
      at(i, j) = a[i] == b[j] ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  Bytes common;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) {
      common += a[i++];
      ++j;
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
  return common;
}

std::size_t common_suffix_size(ByteView a, ByteView b) {
  return static_cast<std::size_t>(std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first -
                                  a.rbegin());
}

}  // namespace

ByteRanges ranges_in(ByteView input) {
  unsigned long ranges = 0;
  for (const char byte : input) ranges |= 1UL << (static_cast<unsigned char>(byte) >> 4U);
  return ranges;
}

bool InputPattern::matches(ByteView input) const {
  if (input.size() < least_size || input.size() > most_size) return false;
  if (!input.starts_with(prefix) || !input.ends_with(suffix)) return false;
  const auto is_in_range = [&](unsigned char byte) { return any_of[byte >> 4U]; };
  if (any_of.any() && std::ranges::none_of(input, is_in_range)) return false;
  input.remove_suffix(suffix.size());
  std::size_t at = prefix.size();
  for (const char byte : scattered) {
    at = input.find(byte, at);
    if (at++ == ByteView::npos) return false;
  }
  return true;
}

bool InputPattern::may_match(ByteView start, ByteView end) const {
  return start.size() + end.size() <= most_size &&
         common_prefix_size(prefix, start) == std::min(prefix.size(), start.size()) &&
         common_suffix_size(suffix, end) == std::min(suffix.size(), end.size());
}

InputPattern InputPattern::widened(const Input& input) const {
  const std::size_t start = common_prefix_size(prefix, input);
  const ByteView rest = ByteView(input).substr(start);
  const Bytes known = prefix.substr(start) + scattered + suffix;
  // Where the prefix is the whole input, its end is the input's end too.
  const std::size_t end = common_suffix_size(prefix.size() == most_size ? known : suffix, rest);
  return {prefix.substr(0, start),
          longest_common_subsequence(ByteView(known).substr(0, known.size() - end),
                                     rest.substr(0, rest.size() - end)),
          Bytes(rest.substr(rest.size() - end)), std::min(least_size, input.size()),
          std::max(most_size, input.size())};
}

std::string InputPattern::describe() const {
  if (prefix.size() == most_size) return "exactly " + quote(prefix, longest_shown);
  std::string text;
  for (std::size_t range = 0; range < any_of.size(); ++range) {
    if (any_of[range])
      text += fmt::format("{}{:x}0-{:x}f, ", text.empty() ? "holds a byte in " : "or ", range, range);
  }
  if (!prefix.empty()) text += "starts with " + quote(prefix, longest_shown) + ", ";
  if (!scattered.empty())
    text += "holds " + quote(scattered, longest_shown) + (scattered.size() > 1 ? " in order, " : ", ");
  if (!suffix.empty()) text += "ends with " + quote(suffix, longest_shown) + ", ";
  if (most_size == SIZE_MAX) return text + count_of(least_size, "byte") + " or more";
  return text + (least_size == most_size ? "" : fmt::format("{} to ", least_size)) +
         count_of(most_size, "byte");
}

}  // namespace feeler
