#include "base/url.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace feeler {

std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? from_hex(text.substr(at + 1, 2)) : std::nullopt;
    const bool is_escape = byte && byte->size() == 1;
    decoded += is_escape ? byte->front() : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

Url Url::parse(std::string_view text, bool has_options) {
  Url url{.scheme = std::string(take_until(text, ':'))};
  if (text.starts_with("//")) text.remove_prefix(2);
  url.address = has_options ? take_until(text, '?') : text;
  while (has_options && !text.empty()) {
    std::string_view pair = take_until(text, '&');
    const bool has_value = pair.find('=') != pair.npos;
    url.options.push_back({.name = std::string(take_until(pair, '='))});
    if (has_value) url.options.back().value = percent_decoded(pair);
  }
  return url;
}

}  // namespace feeler
