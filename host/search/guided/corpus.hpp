// The valid inputs and the tokens that the search works from.
#pragma once

#include "host/search/guided/feedback.hpp"
#include "host/search/guided/prober.hpp"
#include "host/search/guided/symbols.hpp"

namespace feeler::guided {

struct Entry {
  SetupId setup = 0;
  Input input;
  std::uint32_t focus = 0;  ///< what was new about it ends here
  Novelty novelty = Novelty::none;
  std::uint32_t visits = 0;
};

struct Token {
  Bytes text;
  /// Its first bytes give no sign of it, so a sweep of symbols cannot find it.
  bool keyword = false;
};

class Corpus {
 public:
  /// An entry that shows nothing new is not kept: it joins a small pool that keeps changing, so
  /// that mutations can build on one another.
  void add(Entry entry, Random& random);
  bool empty() const { return kept.empty() && passing_.empty(); }
  /// Favours new, short and seldom used entries. The corpus must not be empty.
  Entry pick(Random& random);
  /// The newest kind of entry whose focus has not been varied yet.
  std::optional<Entry> take_fresh();
  bool has_fresh() const;

  /// False if it was known.
  bool add_token(const Bytes& text, bool keyword);
  bool has_keywords() const;
  /// Up to `count` keywords; a random choice if there are more.
  Candidates keywords(std::size_t count, Random& random) const;

  std::vector<Entry> kept;
  std::vector<Entry> unreported;
  std::vector<Token> tokens;
  Seen inputs;

 private:
  std::vector<Entry> passing_;
  std::array<std::deque<Entry>, 3> fresh_;
};

}  // namespace feeler::guided
