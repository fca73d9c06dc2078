// The URLs of links and servers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feeler {

/// SCHEME:ADDRESS?NAME=VALUE&NAME, where "//" may stand before the address.
struct Url {
  struct Option {
    std::string name;
    std::optional<std::string> value;  ///< with its percent escapes decoded
  };

  std::string scheme;
  std::string address;  ///< as it was written, since paths and commands may hold a percent sign
  std::vector<Option> options;

  /// Without `has_options`, a question mark is part of the address.
  static Url parse(std::string_view text, bool has_options = true);
};

/// A percent sign that starts no escape stands for itself.
std::string percent_decoded(std::string_view text);

/// Takes what comes before the first `mark`, or else everything, and drops the mark.
std::string_view take_until(std::string_view& text, char mark);

}  // namespace feeler
