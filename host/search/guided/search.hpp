// What all jobs of one guided search share.
#pragma once

#include "host/search/guided/corpus.hpp"

namespace feeler::guided {

/// A place where a keyword might stand, and how far each list of words has been tried there.
struct WordSite {
  Site site;
  bool needs_tail = false;  ///< a delimiter has yet to be chosen
  float handicap = 1;
  std::uint32_t visits = 0, hits = 0, timed = 0;
  std::array<std::uint32_t, 4> done{};
  std::array<std::uint32_t, 2> stems{};  ///< of made-up words, in lower and in upper case
};

struct Seed {
  SetupId setup = 0;
  Input input;
  unsigned attempts = 0;  ///< to finish it
};

struct Search {
  explicit Search(SearchOptions given)
      : options(std::move(given)),
        random(options.seed),
        alphabet(options.alphabet),
        model(alphabet),
        inner_classes(alphabet.size()),
        exchange(options.device),
        prober(options, exchange) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// Where `input` may be cut: between symbols, and never inside the fixed prefix.
  std::vector<std::size_t> cuts(ByteView input) const { return alphabet.cuts(input, options.prefix.size()); }

  /// What a sweep of the whole alphabet costs, over one of a symbol from each class.
  double full_sweep_ratio(std::size_t size) const {
    if (exchange.has_time_to_spare(size, alphabet.size())) return 1;
    const std::size_t classes = model.classes.count();
    return exchange.cost(size, alphabet.size(), 0) / exchange.cost(size, classes, classes);
  }

  Candidates spell(const std::vector<Symbol>& symbols) const {
    Candidates candidates;
    candidates.reserve(symbols.size());
    for (const Symbol symbol : symbols) candidates.push_back(alphabet[symbol]);
    return candidates;
  }

  void keep(SetupId setup, Input input, std::size_t focus, Novelty novelty) {
    corpus.add({setup, std::move(input), static_cast<std::uint32_t>(focus), novelty}, random);
  }

  void add_word_site(WordSite site) {
    constexpr std::size_t most = 1024;
    const bool in_word = !site.site.head.empty() && is_letter(site.site.head.back());
    if (!in_word && word_sites.size() < most) word_sites.push_back(std::move(site));
  }

  /// A shorter way to a state is a cheaper place to try words.
  void move_word_site(SetupId setup, const Input& from, const Input& to) {
    if (!to.empty() && is_letter(to.back())) return;
    for (WordSite& place : word_sites) {
      if (place.site.setup == setup && place.site.head == from && place.site.tail.size() <= 2)
        place.site.head = to;
    }
  }

  SearchOptions options;
  Random random;
  Alphabet alphabet;
  Model model;
  Corpus corpus;
  Classes inner_classes;  ///< by what keeps a valid input valid
  std::deque<WordSite> word_sites;
  std::deque<Seed> seeds, unfinished_seeds;
  Input latest_prefix;
  /// How often a rejected symbol was looked past, and how often the input then came back to life.
  std::uint32_t peeks = 0, revivals = 0;
  std::uint32_t fruitless_walks = 0;  ///< since one last finished something new
  Exchange exchange;
  Prober prober;
};

}  // namespace feeler::guided
