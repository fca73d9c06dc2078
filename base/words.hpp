// Words in commands and messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feeler {

/// A program and its arguments. It is never given to a shell.
using CommandLine = std::vector<std::string>;

/// Splits at blanks, honouring quotes and backslashes; nothing is expanded. Throws UsageError.
CommandLine split_words(std::string_view text);

/// A line that a POSIX shell reads back as these words, with no control character in it.
std::string shell_join(const CommandLine& words);

/// Decimal, or hexadecimal after "0x".
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The remedy for a word that is not among `known`: the nearest one if any is near, or else all.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

/// "1,234,567".
std::string format_count(std::uint64_t count);
/// "1 input", "2 inputs". `plural` is needed where an added "s" is wrong.
std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural = "");

}  // namespace feeler
