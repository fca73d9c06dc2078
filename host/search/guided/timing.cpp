#include "host/search/guided/timing.hpp"

#include <algorithm>
#include <map>

#include "host/search/guided/fork.hpp"
#include "host/search/guided/words.hpp"

namespace feeler::guided {
namespace {

constexpr std::size_t longest_word = 32, most_sweeps = 64;

struct Oddity {
  Symbol symbol;
  bool changes_verdict;
};

/// The few symbols that take another time than the rest, the most unusual last. A right one is mostly
/// slower, but faster where it completes a machine word that is compared at once.
Job<std::vector<Oddity>> unusual_symbols(Search& search, const Site& site) {
  const Wants wants{.cycles = true};
  Readings readings = co_await search.prober.ask(site, search.alphabet.all(), wants);
  const auto rare = [&] {
    std::map<std::uint32_t, std::size_t> counts;
    for (const Reading& reading : readings) ++counts[reading.cycles];
    std::vector<Symbol> symbols;
    for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
      const bool ran = readings[symbol].has_result();
      if (ran && counts[readings[symbol].cycles] <= 8) symbols.push_back(symbol);
    }
    return symbols;
  };
  Readings sorted = readings;
  std::erase_if(sorted, [](const Reading& reading) { return !reading.has_result(); });
  if (sorted.empty()) co_return std::vector<Oddity>();
  std::ranges::sort(sorted, {}, &Reading::cycles);
  const Reading usual = sorted[sorted.size() / 2];

  std::vector<std::size_t> doubtful;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (readings[symbol].cycles > usual.cycles + 1) doubtful.push_back(symbol);
  }
  const Query sweep{
      .prefix = site.head, .candidates = search.alphabet.all(), .tail = site.tail, .wants = wants};
  co_await recount(search.prober, site.setup, sweep, doubtful, readings);

  std::vector<Symbol> symbols = rare();
  const auto distance = [&](Symbol symbol) {
    return std::max(readings[symbol].cycles, usual.cycles) - std::min(readings[symbol].cycles, usual.cycles);
  };
  std::ranges::stable_sort(symbols, {}, distance);
  std::vector<Oddity> leads;
  for (const Symbol symbol : symbols) {
    const bool changes = readings[symbol].mark != usual.mark && is_accepted(readings[symbol].mark);
    // A rejection takes its own time, and leads nowhere.
    if (readings[symbol].mark != usual.mark && kind_of(usual.mark) != MarkKind::rejected && !changes)
      continue;
    // A counter that ticks more slowly than the CPU rounds either way.
    if (changes || distance(symbol) > 1) leads.push_back({symbol, changes});
  }
  co_return leads;
}

}  // namespace

Job<> time_words(Search& search) {
  WordSite& place = *std::ranges::min_element(search.word_sites, {}, [](const WordSite& other) {
    return (other.timed + 1) * (other.site.size() + 2);
  });
  Site site = place.site;
  // The comparison may wait for the end of the line, or for a word of the right length.
  constexpr std::array<ByteView, 4> endings{"", "\n", " ", "\r\n"};
  const std::size_t round = place.timed++;
  const std::size_t width =
      round % 2 == 1 && round >= 2 * endings.size() ? 2 + (round / 2 - endings.size()) % 15 : 0;
  if (round % 2 == 0 && search.alphabet.spells(endings.at(round / 2 % endings.size()))) {
    site.tail = endings.at(round / 2 % endings.size());
  }
  const Bytes filler = search.alphabet.spells("q") ? "q" : search.alphabet[0];

  std::vector<Bytes> stems(1);
  for (std::size_t sweeps = 0; sweeps < most_sweeps && !stems.empty(); ++sweeps) {
    const Bytes stem = std::move(stems.back());
    stems.pop_back();
    Site probe{site.setup, site.head + stem, site.tail};
    for (std::size_t size = stem.size() + 1; size < width; ++size) probe.tail.insert(0, filler);
    const std::vector<Oddity> leads = co_await unusual_symbols(search, probe);
    const bool textual = !stem.empty() && is_word_byte(stem.back());
    for (const Oddity& lead : leads) {
      const Bytes& next = search.alphabet[lead.symbol];
      // Blanks and punctuation take another time for reasons of their own, wherever they stand.
      const bool delimiter = !is_word_byte(next[0]) && (textual || is_text(next[0]));
      const Bytes word = stem + next;
      if (lead.changes_verdict && word.size() >= 3) {
        const Bytes& keyword = delimiter && textual ? stem : word;
        const bool known = std::ranges::count(search.corpus.tokens, keyword, &Token::text) > 0;
        if (!known) co_await adopt_keyword(search, site, keyword);
      } else if (word.size() < longest_word && (!delimiter || (leads.size() == 1 && !stem.ends_with(next)))) {
        stems.push_back(word);
      }
    }
  }
}

}  // namespace feeler::guided
