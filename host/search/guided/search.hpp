// The parts that the jobs of one guided search work with.
#pragma once

#include <algorithm>

#include "host/search/guided/corpus.hpp"
#include "host/search/guided/hex_sites.hpp"
#include "host/search/guided/known_forks.hpp"
#include "host/search/guided/leads.hpp"
#include "host/search/guided/model.hpp"
#include "host/search/guided/news_gauge.hpp"
#include "host/search/guided/population.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

/// What any job needs to make inputs, run them and keep them.
struct Common {
  Common(SearchOptions given, Exchange& exchange)
      : options(std::move(given)),
        random(options.seed),
        alphabet(options.alphabet),
        prober(options, exchange) {}
  Common(const Common&) = delete;
  Common& operator=(const Common&) = delete;

  /// Where `input` may be cut: between symbols, and never inside the fixed prefix.
  std::vector<std::size_t> cuts(ByteView input) const { return alphabet.cuts(input, options.prefix.size()); }

  bool tries(const Technique& technique) {
    if (std::ranges::count(options.without, technique.name) > 0) return false;
    return technique.chance == 1 || random.chance(technique.chance);
  }

  /// A count that jitters takes a slow link some three bytes, unless the assist smooths it, and a sweep
  /// without counts takes a tenth as long. So such counts wait while following states pays most.
  bool counts_must_wait() const {
    const bool are_dear = !options.device.assist && options.device.has_slow_link() &&
                          prober.counter.quality() == CounterQuality::jittery;
    return are_dear && state_find_rate > tuning::rich_find_rate &&
           prober.tally.seconds < tuning::longest_wait_of_counts;
  }
  bool reads_counts() const { return prober.counter.is_useful() && !counts_must_wait(); }

  /// Keeps a valid input whose interesting part ends at `focus`.
  void keep(SetupId setup, Input input, std::size_t focus, Novelty novelty) {
    state_finds += novelty <= Novelty::medium;
    if (novelty <= Novelty::medium && focus < input.size() && options.device.cycles)
      leads.add({population.as_member(setup, input, mark_of(Outcome::complete)), focus});
    hex_sites.note(setup, input, true, options.prefix.size());
    corpus.add({setup, std::move(input), static_cast<std::uint32_t>(focus), novelty}, random);
  }
  void keep(const Site& site, const Bytes& filling, Novelty novelty = Novelty::none) {
    keep(site.setup, site.with(filling), site.head.size() + filling.size(), novelty);
  }
  SearchOptions options;
  Random random;
  Alphabet alphabet;
  Prober prober;
  Feedback feedback;
  Corpus corpus;
  Population population;
  KnownForks forks;
  Leads leads;
  HexSites hex_sites;
  NewsGauge news;
  std::size_t length_proofs = 0;
  /// Inputs of high or medium novelty, from the jobs that follow states and from the others.
  double state_finds = 0, random_finds = 0;
  double state_find_rate = 0;  ///< lately, for each second of that work
};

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

/// What the jobs that walk through the parser's states need besides.
struct Search : Common {
  using Common::Common;

  void add_word_site(WordSite site) {
    const bool in_word = !site.site.head.empty() && is_letter(site.site.head.back());
    if (!in_word && word_sites.size() < tuning::most_word_sites) word_sites.push_back(std::move(site));
  }

  Model model{alphabet};
  std::deque<WordSite> word_sites;
  std::deque<Seed> seeds;
};

}  // namespace feeler::guided
