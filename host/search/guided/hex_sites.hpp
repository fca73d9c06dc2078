// The runs of hex digits in inputs that have yet to be tried as numbers.
#pragma once

#include <bitset>
#include <map>

#include "host/search/guided/prober.hpp"
#include "host/search/guided/seen.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

inline constexpr ByteView hex_digits = "0123456789ABCDEFabcdef";

/// A run is known by its *opener*, the byte in front of it. A valid input may bring a new opener. Once one
/// has led to a number, it counts in any input, since a lexer may take digits that the parser never converts.
class HexSites {
 public:
  /// No run starts before `from`.
  void note(SetupId setup, ByteView input, bool is_valid, std::size_t from) {
    for (std::size_t end = from; end < input.size();) {
      const std::size_t at = std::min(input.find_first_of(hex_digits, end), input.size());
      end = std::min(input.find_first_not_of(hex_digits, at), input.size());
      const ByteView head = input.substr(0, at);
      const std::uint8_t opener = opener_of(head);
      if (end - at < tuning::fewest_hex_digits || !(is_valid || proven_[opener])) continue;
      const std::uint64_t place = stable_hash(head, setup);
      if (!seen_.insert(proven_[opener] ? place : mix(opener, place % tuning::turns_of_an_opener))) continue;
      waiting_.emplace(at, Site{setup, Input(head), Bytes(input.substr(at + 2))});
      if (waiting_.size() > tuning::most_hex_sites) waiting_.erase(std::prev(waiting_.end()));
    }
  }

  void prove(const Site& site) { proven_.set(opener_of(site.head)); }
  bool is_proven(const Site& site) const { return proven_[opener_of(site.head)]; }

  bool empty() const { return waiting_.empty(); }
  /// The gap for the two leading digits of the run with the least in front of it. There must be one.
  Site take() { return std::move(waiting_.extract(waiting_.begin()).mapped()); }

 private:
  static std::uint8_t opener_of(ByteView head) { return head.empty() ? 0 : byte_at(head, head.size() - 1); }

  std::multimap<std::size_t, Site> waiting_;
  Seen seen_;
  std::bitset<256> proven_;
};

}  // namespace feeler::guided
