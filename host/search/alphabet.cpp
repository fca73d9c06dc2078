#include "host/search/alphabet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace feeler {
namespace {

std::vector<Bytes> sorted_set(std::vector<Bytes> symbols) {
  std::erase(symbols, Bytes());
  std::ranges::sort(symbols);
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
  return symbols;
}

unsigned take_byte(std::string_view& set) {
  const std::size_t size = std::min<std::size_t>(set.size(), set.starts_with("\\x") ? 4
                                                             : set[0] == '\\'       ? 2
                                                                                    : 1);
  const Bytes byte = unescape(set.substr(0, size), "--alphabet");
  set.remove_prefix(size);
  return byte_at(byte, 0);
}

std::vector<Bytes> parse_set(std::string_view set) {
  std::vector<Bytes> symbols;
  while (!set.empty()) {
    const unsigned first = take_byte(set);
    unsigned last = first;
    if (set.size() > 1 && set[0] == '-') {
      set.remove_prefix(1);
      last = take_byte(set);
    }
    if (last < first) {
      throw UsageError(fmt::format("--alphabet: the range {}-{} runs backwards", escape(one_byte(first)),
                                   escape(one_byte(last))),
                       R"(swap its ends, or write a plain hyphen as \x2d)");
    }
    for (unsigned byte = first; byte <= last; ++byte) symbols.push_back(one_byte(byte));
  }
  return sorted_set(symbols);
}

}  // namespace

std::vector<Bytes> all_bytes() { return parse_set(R"(\x00-\xff)"); }

std::vector<Bytes> printable_bytes() { return parse_set(R"(\x09-\x0d\x20-\x7e)"); }

std::vector<Bytes> parse_alphabet(std::string_view text, const std::vector<Bytes>& tokens) {
  if (text == "bytes") return all_bytes();
  if (text == "printable") return printable_bytes();
  auto symbols = text == "tokens" ? sorted_set(tokens) : parse_set(text);
  if (symbols.empty()) {
    throw UsageError(fmt::format("--alphabet {} has no symbols", quote(text)),
                     text == "tokens" ? "give a dictionary with -x" : "give a set such as a-z0-9");
  }
  return symbols;
}

}  // namespace feeler
