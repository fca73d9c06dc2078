#include "host/search/guided/words.hpp"

#include <algorithm>
#include <map>

#include "host/search/guided/closer.hpp"

namespace feeler::guided {
namespace {

/// Where words come from. Each indexes WordSite::done.
enum Source : std::uint8_t { dictionary, lower_case, upper_case, capitalised };

constexpr std::size_t letters = 26;

Bytes in_case(ByteView word, Source source) {
  Bytes text(word);
  const std::size_t count = source == upper_case ? text.size() : source == capitalised ? 1 : 0;
  for (std::size_t i = 0; i < count && i < text.size(); ++i) text[i] = static_cast<char>(text[i] - 'a' + 'A');
  return text;
}

/// All stems of one and two letters come first. Later ones join the start of a common word to what
/// follows the same letter in another, which gives mostly pronounceable ones.
Bytes stem_numbered(std::size_t number, Random& random) {
  if (number < letters) return one_byte('a' + number);
  if (number < letters + letters * letters)
    return one_byte('a' + number / letters - 1) + one_byte('a' + number % letters);
  const std::size_t size = 3 + random.below(2) * random.below(3);
  Bytes stem(random.pick(common_words()).substr(0, 1 + random.below(2)));
  for (int round = 0; round < 64 && stem.size() < size; ++round) {
    const ByteView other = random.pick(common_words());
    const std::size_t at = other.find(stem.back());
    if (at != ByteView::npos) stem += other.substr(at + 1, std::min(size - stem.size(), 1 + random.below(2)));
  }
  return stem;
}

/// What a word did: its mark, and whether the parser got past it.
std::uint32_t effect_of(const Site& site, const Bytes& word, const Reading& reading) {
  return reading.mark * 2U + (reading.offset && *reading.offset >= site.head.size() + word.size());
}

WordSite& pick_site(Search& search) {
  return *std::ranges::min_element(search.word_sites, {}, [](const WordSite& place) {
    const float size = place.site.size() + 3;
    return (place.visits + 1) * place.handicap * size * size / (1 + 8 * std::min(place.hits, 6U));
  });
}

Source pick_case(Search& search) {
  std::array<float, 4> weights = tuning::letter_case_weights;
  for (const Token& token : search.corpus.tokens) {
    if (!is_letter(token.text.front()) || !is_letter(token.text.back())) continue;
    weights.at(token.text.front() >= 'a'  ? lower_case
               : token.text.back() >= 'a' ? capitalised
                                          : upper_case) += 1;
  }
  return static_cast<Source>(*pick_weighted(search.random, weights));
}

/// Chooses a delimiter that makes the parser pass judgement on a nonsense word.
Job<> choose_tail(Search& search, WordSite& place) {
  Candidates delimiters;
  for (const char* delimiter : {"", " ", "\n", "\r", "\r\n", ";", "=", ":", "(", ",", ">", "\""}) {
    if (search.alphabet.spells(delimiter)) delimiters.emplace_back(delimiter);
  }
  const Bytes nonsense = search.alphabet.spells("qzx") ? "qzx" : search.alphabet[0] + search.alphabet[0];
  const Site site{place.site.setup, place.site.head + nonsense, {}};
  const Readings readings = co_await search.prober.ask_surely(site, delimiters, with_offsets);
  // Only now, or another job would use up words here with no delimiter.
  if (!std::exchange(place.needs_tail, false)) co_return;
  // Best is one after which the parser blames the word, and not the delimiter.
  const std::size_t end = site.head.size();
  auto judged = std::ranges::find_if(readings, [end](const Reading& r) {
    return kind_of(r.mark) == MarkKind::rejected && r.offset && *r.offset < end;
  });
  if (judged == readings.end()) {
    judged =
        std::ranges::find_if(readings, [](const Reading& r) { return kind_of(r.mark) != MarkKind::open; });
  } else if (!delimiters[judged - readings.begin()].empty()) {
    place.handicap *= tuning::judged_word_factor;
  }
  if (judged == readings.end()) place.handicap *= tuning::unjudged_word_factor;
  if (judged != readings.end()) place.site.tail = delimiters[judged - readings.begin()];
}

/// Whether misspelling the word at either end takes its effect away.
Job<bool> is_keyword(Search& search, const Site& site, const Bytes& word, std::uint32_t usual) {
  Candidates spellings{word};
  for (const std::size_t at : {word.size() - 1, std::size_t{0}}) {
    for (const int shift : {1, 7}) {
      Bytes wrong = word;
      const char base = wrong[at] >= 'a' ? 'a' : 'A';
      wrong[at] = static_cast<char>(is_letter(wrong[at]) ? base + (wrong[at] - base + shift) % letters
                                                         : wrong[at] ^ shift);
      if (search.alphabet.spells(wrong)) spellings.push_back(wrong);
    }
  }
  const Readings readings = co_await search.prober.ask_surely(site, spellings, with_offsets);
  const std::uint32_t own = effect_of(site, word, readings[0]);
  std::size_t alike = 0;
  for (std::size_t i = 1; i < spellings.size(); ++i)
    alike += effect_of(site, spellings[i], readings[i]) == own;
  co_return own != usual&& alike == 0;
}

/// Tries stem + ending for each ending.
Job<> try_words(Search& search, WordSite& place, const Bytes& stem, const Candidates& endings) {
  const Site site = place.site;
  const Site stemmed{site.setup, site.head + stem, site.tail};
  const Readings readings = co_await search.prober.ask(stemmed, endings, with_offsets);
  std::map<std::uint32_t, std::size_t> counts;
  for (std::size_t i = 0; i < endings.size(); ++i) ++counts[effect_of(stemmed, endings[i], readings[i])];
  if (counts.empty()) co_return;
  // In a short list the special words may be the majority, so nothing counts as usual.
  const std::uint32_t usual =
      endings.size() < 16
          ? UINT32_MAX
          : std::ranges::max_element(counts, {}, [](const auto& c) { return c.second; })->first;
  unsigned misses = 0;
  for (std::size_t i = 0; i < endings.size() && misses < 6; ++i) {
    const Bytes word = stem + endings[i];
    if (effect_of(stemmed, endings[i], readings[i]) == usual || word.size() < 2) continue;
    if (!readings[i].has_result()) continue;
    const auto known = std::ranges::find(search.corpus.tokens, word, &Token::text);
    if (known != search.corpus.tokens.end() && known->keyword) continue;
    const bool special = co_await is_keyword(search, site, word, usual);
    misses += !special;
    place.hits += special;
    if (special) co_await adopt_keyword(search, site, word);
  }
  // Words here differ for some other reason, such as their first letter.
  if (misses > 2) place.handicap *= tuning::misleading_word_factor;
}

Candidates next_words(Search& search, WordSite& place, Source source) {
  Candidates words;
  const auto& given = search.options.dictionary;
  const std::size_t count = source == dictionary ? given.size() : common_words().size();
  for (std::uint32_t& next = place.done.at(source); next < count && words.size() < tuning::words_in_a_query;
       ++next) {
    Bytes word = source == dictionary ? given[next] : in_case(common_words()[next], source);
    if (source == dictionary || search.alphabet.spells(word)) words.push_back(std::move(word));
  }
  // A few words alone do not show what is usual.
  for (std::size_t i = 0; source == dictionary && !words.empty() && words.size() < 16 && i < 16; ++i) {
    const Bytes filler = "qz" + one_byte('a' + i);
    if (search.alphabet.spells(filler)) words.push_back(filler);
  }
  return words;
}

}  // namespace

Job<> adopt_keyword(Search& search, const Site& site, const Bytes& word) {
  search.corpus.add_token(word, true);
  const Input whole = site.with(word);
  const Reading reading = co_await search.prober.ask_one(site.setup, whole);
  if (is_complete(reading.mark))
    search.keep(site, word, search.feedback.observe(Event{Event::keyword, stable_hash(whole, site.setup)}));
  if (site.head.size() + word.size() >= search.options.max_len) co_return;
  Walk walk(search, site.setup);
  co_await walk.jump(site.head);
  co_await walk.append(word, true);
  if (walk.state().accepted > 0) co_await close(search, walk, site.tail, tuning::closing_effort[0]);
}

Job<> guess_words(Search& search) {
  WordSite& place = pick_site(search);
  ++place.visits;
  if (place.needs_tail) co_await choose_tail(search, place);
  const Source letter_case = pick_case(search);
  Candidates words = next_words(search, place, dictionary);
  const bool short_words_left = place.stems.at(letter_case == upper_case) < letters;
  if (words.empty() &&
      search.random.chance(short_words_left ? tuning::early_listed_word_chance : tuning::listed_word_chance))
    words = next_words(search, place, letter_case);
  if (!words.empty()) {
    const Bytes no_stem;
    co_await try_words(search, place, no_stem, words);
    co_return;
  }
  for (std::size_t letter = 0; letter < letters; ++letter) {
    const Bytes ending = in_case(one_byte('a' + letter), letter_case == upper_case ? upper_case : lower_case);
    if (search.alphabet.spells(ending)) words.push_back(ending);
  }
  for (int round = 0; round < 16; ++round) {
    // Each case goes through the short stems at its own pace.
    const std::size_t number =
        letter_case == capitalised ? SIZE_MAX : place.stems.at(letter_case == upper_case)++;
    const Bytes stem = in_case(stem_numbered(number, search.random), letter_case);
    if (search.alphabet.spells(stem)) co_await try_words(search, place, stem, words);
  }
}

}  // namespace feeler::guided
