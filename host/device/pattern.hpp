// A regular expression from a board file, matched against bytes in linear time.
#pragma once

#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace re2 {
class RE2;
}

namespace feeler {

/// RE2 syntax. Each byte is one character, and ^ and $ match at the ends of each line.
class Pattern {
 public:
  struct Match {
    ByteView whole;
    ByteView group;  ///< the first group in brackets; empty if there is none
  };

  /// Throws UsageError.
  explicit Pattern(const std::string& text);
  /// A pattern that matches exactly these bytes.
  static Pattern literal(ByteView bytes);

  const std::string& text() const { return text_; }
  bool has_group() const;
  /// The first match, as views of `bytes`.
  std::optional<Match> find(ByteView bytes) const;
  /// The same pattern, matching only at the very end.
  Pattern at_end() const { return Pattern("(?:" + text_ + ")\\z"); }

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> compiled_;
};

using Patterns = std::vector<Pattern>;

/// The match of the first pattern that has one.
std::optional<Pattern::Match> find_any(const Patterns& patterns, ByteView bytes);

}  // namespace feeler
