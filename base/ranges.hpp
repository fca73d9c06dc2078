// Sets of numbers that users write as ranges, such as CAN ids.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace feeler {

struct Range {
  std::uint32_t first = 0, last = 0;

  bool operator==(const Range&) const = default;
};

struct Ranges {
  std::vector<Range> parts;

  /// Reads "0x700-0x7ff, 0x123". Throws UsageError, naming `what`.
  static Ranges parse(std::string_view text, std::uint32_t most, std::string_view what);

  bool contains(std::uint32_t number) const;
  /// A number that is in several parts counts for each.
  std::uint64_t size() const;
  std::uint32_t at(std::uint64_t index) const;
  /// Each number once, in the order of the parts.
  std::vector<std::uint32_t> numbers() const;
  /// As parse() reads it.
  std::string text() const;

  bool operator==(const Ranges&) const = default;
};

}  // namespace feeler
