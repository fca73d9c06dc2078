#include "host/search/guided/mutator.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "host/search/guided/explorer.hpp"
#include "host/search/guided/moves.hpp"

namespace feeler::guided {
namespace {

std::vector<Symbol> completing(const Readings& readings) {
  std::vector<Symbol> symbols;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (is_complete(readings[symbol].mark)) symbols.push_back(symbol);
  }
  return symbols;
}

/// The class of the symbol at the start of `text`.
std::size_t class_at(const Search& search, ByteView text) {
  const auto symbol = search.alphabet.first_of(text);
  return symbol ? search.model.classes.of(*symbol) + 1 : 0;
}

std::size_t class_before(const Search& search, ByteView text, std::size_t at) {
  return at == 0 ? 0 : class_at(search, text.substr(at - 1, 1));
}

/// One of these, chosen evenly among their classes.
Symbol pick_by_class(Search& search, const std::vector<Symbol>& symbols) {
  std::vector<float> weights;
  weights.reserve(symbols.size());
  for (const Symbol symbol : symbols) {
    weights.push_back(1.F / search.model.inner_classes.members(search.model.inner_classes.of(symbol)).size());
  }
  return symbols[*pick_weighted(search.random, weights)];
}

Bytes random_symbol(Search& search) {
  if (!search.model.textual() && search.random.chance(0.5)) {
    Bytes small = one_byte(search.random.below(2U << search.random.below(4)));
    if (search.alphabet.spells(small)) return small;
  }
  const Classes& classes = search.random.chance(0.5) ? search.model.classes : search.model.inner_classes;
  const std::vector<Symbol>& members = classes.members(search.random.below(classes.count()));
  // In a class that mixes them, signs and blanks are likelier than letters to mean something unseen.
  const Bytes& first = search.alphabet[search.random.pick(members)];
  return is_word_byte(first[0]) ? search.alphabet[search.random.pick(members)] : first;
}

/// A symbol from each class; and for binary data, where classes are few, the usual suspects.
std::vector<Symbol> sample_for_sweep(Search& search) {
  std::vector<Symbol> sample = search.model.classes.sample(search.random);
  if (sample.size() >= 16 && search.model.textual()) return sample;
  for (const Symbol symbol : search.model.inner_classes.sample(search.random)) sample.push_back(symbol);
  for (const unsigned byte : {0x00, 0x01, 0x02, 0x80, 0xff}) {
    if (const auto symbol = search.alphabet.first_of(one_byte(byte))) sample.push_back(*symbol);
  }
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

/// Takes a sweep of the whole alphabet. If its signature is new, keeps the inputs that show why.
Job<> review_sweep(Search& search, const Site& site, Readings& readings);

/// Sweeps the site: in full if that is cheap or `thorough`, and else one symbol of each class first.
/// Returns whether anything was valid.
Job<bool> sweep(Search& search, const Site& site, bool thorough) {
  const std::uint64_t place = mix(stable_hash(site.head, site.setup), stable_hash(site.tail));
  if (search.population.scanned.contains(place)) co_return true;
  const double ratio = search.prober.full_sweep_ratio(site.size(), search.model.classes.count());
  if (ratio > tuning::worth_sampling_inside &&
      !search.random.chance((thorough ? tuning::thorough_full_inside_chance : tuning::full_inside_chance) /
                            ratio)) {
    const std::vector<Symbol> sample = sample_for_sweep(search);
    const Candidates candidates = search.alphabet.spell(sample);
    const Readings readings = co_await search.prober.ask(site, candidates);
    std::vector<Symbol> valid;
    for (const Symbol i : completing(readings)) valid.push_back(sample[i]);
    // Which members stood for the classes is chance, so only a rough outline can be compared.
    std::uint64_t classes = mix(3, std::bit_width(valid.size() * 16 / sample.size()));
    for (const Symbol i : completing(readings)) {
      const std::size_t index = search.model.classes.of(sample[i]);
      if (search.model.classes.members(index).size() <= 10) classes += mix(index, readings[i].mark);
    }
    if (valid.empty()) co_return false;
    if (search.feedback.observe(Event{Event::sampled_sweep, mix(classes, site.setup)}) == Novelty::none) {
      const Bytes& symbol = search.alphabet[pick_by_class(search, valid)];
      const bool sure = co_await search.prober.stays_complete(site, symbol);
      if (sure) search.keep(site, symbol);
      co_return true;
    }
  }
  search.population.scanned.insert(place);
  Readings readings = co_await search.prober.ask(site, search.alphabet.all());
  co_await review_sweep(search, site, readings);
  co_return std::ranges::any_of(readings, is_complete, &Reading::mark);
}

/// Symbols that break a place where nearly all others are valid start something, as "\" does.
Job<> follow_exceptions(Search& search, const Site& site, const Readings& readings) {
  std::vector<Symbol> exceptions;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    const bool usual = !search.model.textual() || is_text(search.alphabet[symbol][0]);
    if (usual && kind_of(readings[symbol].mark) <= MarkKind::open) exceptions.push_back(symbol);
  }
  if (exceptions.size() > tuning::most_exceptions) co_return;
  // What it starts may need several more symbols, so one sweep has room for them.
  const auto zero = search.alphabet.first_of("0");
  const Bytes& filler =
      search.alphabet[zero && is_complete(readings[*zero].mark) ? *zero : completing(readings)[0]];
  Bytes room;
  for (int i = 0; i < 8; ++i) room += filler;
  for (const Symbol symbol : exceptions) {
    Site after{site.setup, site.head + search.alphabet[symbol], site.tail};
    co_await sweep(search, after, true);
    after.tail.insert(0, room);
    co_await sweep(search, after, true);
  }
}

/// Builds one mutation of an entry.
class Mutation {
 public:
  Mutation(Search& search, const Entry& entry) : search_(search), random_(search.random), entry_(entry) {
    const auto cuts = search.cuts(entry.input);
    std::size_t first = random_.below(cuts.size());
    if (random_.chance(tuning::near_focus_chance)) {
      const std::size_t focus = std::ranges::lower_bound(cuts, entry.focus) - cuts.begin();
      first = std::min(std::max<std::size_t>(focus + random_.below(5), 2) - 2, cuts.size() - 1);
    }
    const std::size_t removed = random_.chance(tuning::pure_insertion_chance) ? 0
                                : random_.chance(0.5)                         ? 1
                                                                              : span();
    const std::size_t last = std::min(first + removed, cuts.size() - 1);
    site = {entry.setup, entry.input.substr(0, cuts[first]), entry.input.substr(cuts[last])};
  }

  /// Something to put into the site.
  Bytes filling() {
    const double choice = random_.fraction();
    if (choice < tuning::fill_with_word && has_words()) return word();
    if (choice < tuning::fill_with_symbols) return random_symbol(search_) + random_symbol(search_);
    if (auto name = choice < tuning::fill_with_name ? earlier_word(search_, entry_.input) : std::nullopt)
      return *name;
    return fragment();
  }

  bool has_words() const { return !search_.corpus.tokens.empty() || !search_.options.dictionary.empty(); }

  Site site;

 private:
  std::size_t span() { return 1 + random_.below(2U << random_.below(4)); }

  Bytes word() {
    const auto& dictionary = search_.options.dictionary;
    const auto& tokens = search_.corpus.tokens;
    const bool given = tokens.empty() || (!dictionary.empty() && random_.chance(0.5));
    Bytes text = given ? random_.pick(dictionary) : random_.pick(tokens).text;
    if (text.empty() || !search_.alphabet.spells(" ") || random_.chance(tuning::bare_word_chance))
      return text;
    if (!site.head.empty() && is_word_byte(site.head.back())) text.insert(0, " ");
    if (!site.tail.empty() && is_word_byte(site.tail.front())) text += ' ';
    return text;
  }

  /// A piece of another input. Of several, the one whose surroundings are most like the site's.
  Bytes fragment() {
    const bool own = search_.corpus.empty() || random_.chance(tuning::own_fragment_chance);
    const Input donor = own ? entry_.input : search_.corpus.pick(random_).input;
    const auto cuts = search_.cuts(donor);
    const std::size_t before = class_before(search_, site.head, site.head.size());
    const std::size_t after = class_at(search_, site.tail);
    std::pair<std::size_t, std::size_t> best;
    int best_fit = -1;
    for (int round = 0; round < 6; ++round) {
      const std::size_t first = random_.chance(tuning::from_start_chance) ? 0 : random_.below(cuts.size());
      const std::size_t last = random_.chance(tuning::to_end_chance) ? cuts.size() : first + span();
      const std::size_t begin = cuts[first], end = cuts[std::min(last, cuts.size() - 1)];
      if (begin == end) continue;
      const auto splits_word = [&](std::size_t at) {
        return at > 0 && at < donor.size() && is_letter(donor[at - 1]) && is_letter(donor[at]);
      };
      const int fit = 2 + (class_before(search_, donor, begin) == before) - splits_word(begin) +
                      (class_at(search_, ByteView(donor).substr(end)) == after) - splits_word(end);
      if (fit > best_fit) best = {begin, end - begin}, best_fit = fit;
    }
    return best_fit < 0 ? random_symbol(search_) : donor.substr(best.first, best.second);
  }

  Search& search_;
  Random& random_;
  const Entry& entry_;
};

/// A valid input if there is one, or now and then a prefix, which makes for a near miss.
Entry pick_base(Search& search) {
  if (!search.corpus.empty() && !search.random.chance(tuning::prefix_as_base_chance))
    return search.corpus.pick(search.random);
  Entry entry{.input = search.options.prefix};
  State& state = search.random.pick(search.model.states);
  if (!state.nodes.empty()) entry = {state.setup, search.random.pick(state.nodes).prefix};
  for (std::size_t n = search.random.below(8); n > 0 && entry.input.size() + 1 < search.options.max_len;
       --n) {
    entry.input += random_symbol(search);
  }
  return entry;
}

/// Appends another valid input to the entry, if the result is valid. One of its names may become one of the
/// entry's.
Job<> join(Search& search, Entry& entry) {
  Input other = search.corpus.pick(search.random).input.substr(search.options.prefix.size());
  const auto from = earlier_word(search, other), to = earlier_word(search, entry.input);
  if (from && to && search.random.chance(tuning::shared_name_chance))
    other.replace(other.rfind(*from), from->size(), *to);
  const Site site{entry.setup, entry.input, other};
  Candidates joints(1);
  for (const char* joint : {" ", "\n", ";", ","}) {
    if (search.alphabet.spells(joint)) joints.emplace_back(joint);
  }
  const auto joint = co_await search.prober.ask_for_complete(site, joints);
  if (!joint) co_return;
  entry.input = site.with(*joint);
  search.keep(entry.setup, entry.input, site.head.size(), Novelty::none);
}

/// Puts each keyword between the entry and another valid input. One that only goes on from a whole phrase
/// shows in no state, since a lexer takes its first letters for a name.
Job<> link_by_keyword(Search& search, const Entry& entry) {
  Input other = search.corpus.pick(search.random).input.substr(search.options.prefix.size());
  if (!other.empty() && is_word_byte(other.front()) && search.alphabet.spells(" ")) other.insert(0, " ");
  const Site site{entry.setup, entry.input, other};
  const Candidates keywords = keyword_moves(search, entry.input);
  const Readings readings = co_await search.prober.ask(site, keywords);
  for (const Symbol i : completing(readings)) {
    const Event link{Event::linking_keyword, stable_hash(keywords[i], site.setup)};
    if (search.feedback.foresee(link) == Novelty::none) continue;
    const bool sure = co_await search.prober.stays_complete(site, keywords[i]);
    if (sure) search.keep(site, keywords[i], search.feedback.observe(link));
  }
}

Job<> try_fillings(Search& search, Mutation& mutation) {
  Candidates fillings(1);
  for (std::size_t size = 0; size < tuning::filling_bytes;) {
    fillings.push_back(mutation.filling());
    size += fillings.back().size() + 1;
  }
  Readings readings = co_await search.prober.ask(mutation.site, fillings);
  const std::vector<Symbol> valid = completing(readings);
  if (valid.empty()) co_return;
  const Bytes& filling = fillings[search.random.pick(valid)];
  const Site& site = mutation.site;
  const bool sure = co_await search.prober.stays_complete(site, filling);
  if (sure) search.keep(site, filling);
}

Job<> review_sweep(Search& search, const Site& site, Readings& readings) {
  if (std::ranges::none_of(readings, is_complete, &Reading::mark)) co_return;
  std::vector<Mark> marks = marks_of(readings);
  const std::size_t before = class_before(search, site.head, site.head.size());
  // Noise shows up as new sweeps, so these are the ones to ask again.
  for (int round = 0; round < 2 && search.prober.trust.noisy(); ++round) {
    if (search.feedback.foresee(Sweep{site.setup, marks, before}) >= Novelty::low) break;
    co_await search.prober.confirm(site, search.alphabet.all(), readings);
    marks = marks_of(readings);
  }
  const std::vector<Symbol> valid = completing(readings);
  if (valid.empty()) co_return;
  const Novelty novelty = search.feedback.observe(Sweep{site.setup, marks, before});
  if (novelty >= Novelty::low) {
    const Bytes& any = search.alphabet[pick_by_class(search, valid)];
    const bool sure = co_await search.prober.stays_complete(site, any);
    if (sure) search.keep(site, any, novelty);
    co_return;
  }

  std::ranges::replace_if(marks, std::not_fn(is_complete), Mark{0});
  Classes& classes = search.model.inner_classes;
  for (const Symbol symbol : valid.size() > 1 ? classes.refine(marks) : std::vector<Symbol>()) {
    const Event split{Event::symbol_class, classes.of(symbol)};
    if (marks[symbol]) search.keep(site, search.alphabet[symbol], search.feedback.observe(split));
  }
  search.keep(site, search.alphabet[pick_by_class(search, valid)], novelty);
  const auto letters =
      std::ranges::count_if(valid, [&](Symbol s) { return is_letter(search.alphabet[s][0]); });
  const bool free_text = valid.size() * 10 > std::min<std::size_t>(readings.size(), 100) * 8;
  if (std::cmp_greater_equal(letters, tuning::letters_of_a_name))
    search.add_word_site(
        {.site = site, .handicap = free_text ? tuning::text_word_handicap : tuning::name_word_handicap});
  if (free_text && search.tries(tuning::escapes)) co_await follow_exceptions(search, site, readings);
}

}  // namespace

Job<> vary(Search& search) {
  const auto entry = search.corpus.take_fresh();
  if (!entry) co_return;
  const auto cuts = search.cuts(entry->input);
  const std::size_t focus =
      std::min<std::size_t>(std::ranges::lower_bound(cuts, entry->focus) - cuts.begin(), cuts.size() - 1);
  const bool thorough = entry->novelty != Novelty::low;
  const std::size_t reach = entry->novelty == Novelty::high ? tuning::vary_reach : 0;
  for (std::size_t i = focus - (focus > 0); i < focus + reach && i + 1 < cuts.size(); ++i) {
    const Site replaced{entry->setup, entry->input.substr(0, cuts[i]), entry->input.substr(cuts[i + 1])};
    co_await sweep(search, replaced, thorough);
  }
  const Site inserted{entry->setup, entry->input.substr(0, cuts[focus]), entry->input.substr(cuts[focus])};
  co_await sweep(search, inserted, thorough);
}

Job<> mutate(Search& search) {
  Random& random = search.random;
  Entry entry = pick_base(search);
  if (!search.corpus.empty() && search.corpus.has_keywords() && search.tries(tuning::linking)) {
    co_await link_by_keyword(search, entry);
    co_return;
  }
  // What is valid in a row often shares state, as a definition and its use do.
  if (!search.corpus.empty() && search.tries(tuning::joining)) co_await join(search, entry);
  Mutation mutation(search, entry);
  Site& site = mutation.site;
  const double choice = random.fraction();
  if (choice < tuning::sweep_gap) {
    co_await sweep(search, site, false);
  } else if (choice < tuning::fill_gap) {
    co_await try_fillings(search, mutation);
  } else if (choice < tuning::fill_and_sweep_gap) {
    const Bytes filling =
        random.chance(tuning::one_symbol_chance) ? random_symbol(search) : mutation.filling();
    const bool before = random.chance(tuning::fill_before_chance);
    if (before) site.head += filling;
    if (!before) site.tail.insert(0, filling);
    const bool valid = co_await sweep(search, site, false);
    if (!valid && before && search.tries(tuning::repairing))
      co_await repair(search, site, tuning::repair_effort);
  } else if (!search.corpus.kept.empty() && search.tries(tuning::studying)) {
    const Entry valid = random.pick(search.corpus.kept);
    const auto cuts = search.cuts(valid.input);
    const std::size_t from = random.pick(cuts);
    co_await study(search, valid.setup, valid.input, from, from + 4);
  }
}

}  // namespace feeler::guided
