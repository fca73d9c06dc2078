#include "host/search/guided/closer.hpp"

#include <algorithm>

#include "host/search/guided/moves.hpp"

namespace feeler::guided {
namespace {

/// The brackets that would close those left open in `text`.
Bytes open_brackets(ByteView text) {
  constexpr ByteView opening = "([{", closing = ")]}";
  Bytes wanted;
  for (const char c : text) {
    if (const std::size_t kind = opening.find(c); kind != ByteView::npos) wanted += closing[kind];
    if (wanted.ends_with(c)) wanted.pop_back();
  }
  return {wanted.rbegin(), wanted.rend()};
}

class Closing {
 public:
  Closing(Search& search, Walk& walk, const Bytes& hint) : search_(search), walk_(walk), hint_(hint) {}

  Job<bool> run(unsigned effort) {
    for (unsigned round = 0; round < effort; ++round) {
      bool done = co_await try_suffixes(round);
      if (done) co_return true;
      if (round + 1 == effort || !walk_.has_room()) break;
      if (round < 2 && !hint_.empty() && !walk_.state().narrow() && search_.tries(tuning::bridging))
        done = co_await try_bridges();
      if (done) co_return true;
      done = co_await try_keywords();
      if (done) co_return true;
      const bool moved = co_await move();
      if (!moved) break;
    }
    walk_.give_up();
    co_return false;
  }

 private:
  void offer(Candidates& list, const Bytes& suffix) const {
    const auto first = search_.alphabet.first_of(suffix);
    // A rejected first symbol is no bar to a suffix that has worked here, but is to a guess.
    const bool known = std::ranges::count(walk_.state().closers, suffix, &CompletingSuffix::text) > 0;
    if (first && !known && suffix != hint_ && !is_accepted(walk_.state().marks[*first])) return;
    if (walk_.prefix().size() + suffix.size() > search_.options.max_len) return;
    if (std::ranges::find(list, suffix) == list.end()) list.push_back(suffix);
  }

  /// A closer whose first word is replaced by one from the prefix, as an end tag needs.
  std::optional<Bytes> echo(Bytes closer) const {
    const auto begin = std::ranges::find_if(closer, is_letter);
    const auto word = begin == closer.end() ? std::nullopt : earlier_word(search_, walk_.prefix());
    if (!word) return {};
    return closer.replace(begin, std::find_if_not(begin, closer.end(), is_word_byte), *word);
  }

  Candidates suffixes(unsigned round) const {
    const State& state = walk_.state();
    Candidates list{Bytes()};
    const auto complete = std::ranges::find_if(state.marks, is_complete);
    if (complete != state.marks.end()) {
      Symbol symbol = complete - state.marks.begin();
      for (Symbol other = symbol; other < state.marks.size(); ++other) {
        if (is_complete(state.marks[other]) && search_.random.chance(tuning::other_last_symbol_chance))
          symbol = other;
      }
      offer(list, search_.alphabet[symbol]);
      if (round == 0) return list;
    }
    offer(list, hint_);
    for (std::size_t i = 0; i < state.closers.size() && i < 4 + 2 * round; ++i) {
      const Bytes& closer = state.closers[i].text;
      offer(list, closer);
      if (i < 2) offer(list, closer + hint_);
      if (const auto echoed =
              i < 2 && round > 0 && search_.tries(tuning::renamed_closers) ? echo(closer) : std::nullopt)
        offer(list, *echoed);
    }
    if (round > 0 && search_.tries(tuning::matching_brackets)) {
      const Bytes brackets = open_brackets(walk_.prefix());
      if (!brackets.empty() && search_.alphabet.spells(brackets)) offer(list, brackets);
    }
    const auto cuts = search_.alphabet.cuts(hint_, 0);
    for (std::size_t i = 1; i < cuts.size() && i <= 2 + round; ++i) offer(list, hint_.substr(cuts[i]));
    return list;
  }

  Job<bool> finish_with(const Site& site, const Candidates& candidates, const Readings& readings) {
    const auto found = co_await search_.prober.find_complete(site, candidates, readings);
    if (found) walk_.finish(*found + site.tail);
    co_return found.has_value();
  }

  /// Also notes how much of each closer was accepted: in deep nesting, that closes one level.
  Job<bool> try_suffixes(unsigned round) {
    const Site site{walk_.setup(), walk_.prefix(), {}};
    const Candidates list = suffixes(round);
    const Readings readings = co_await search_.prober.ask(site, list, with_offsets);
    progress_.clear();
    for (const CompletingSuffix& closer : walk_.state().closers) {
      const std::size_t i = std::ranges::find(list, closer.text) - list.begin();
      if (i == list.size() || closer.text.empty()) continue;
      std::size_t good = closer.text.size();
      if (!is_accepted(readings[i].mark)) {
        good = std::max<std::size_t>(readings[i].offset.value_or(0), site.head.size()) - site.head.size();
        if (good == closer.text.size() || !search_.alphabet.is_bytes()) good = 0;
      }
      if (good > 0) progress_.push_back(closer.text.substr(0, good));
    }
    co_return co_await finish_with(site, list, readings);
  }

  /// One symbol between the prefix and the hint.
  Job<bool> try_bridges() {
    const Site site{walk_.setup(), walk_.prefix(), hint_};
    Candidates list;
    for (const Symbol symbol : search_.model.classes.sample(search_.random)) {
      if (is_accepted(walk_.state().marks[symbol])) list.push_back(search_.alphabet[symbol]);
    }
    const Readings readings = co_await search_.prober.ask(site, list);
    co_return co_await finish_with(site, list, readings);
  }

  Job<bool> try_keywords() {
    keywords_.clear();
    const State& state = walk_.state();
    if (state.wide && search_.random.chance(tuning::skip_keywords_in_text_chance)) co_return false;
    const Site site{walk_.setup(), walk_.prefix(), {}};
    const Candidates list = keyword_moves(search_, walk_.prefix());
    Readings readings = co_await search_.prober.ask(site, list);
    const bool done = co_await finish_with(site, list, readings);
    if (done || list.empty()) co_return done;
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (is_accepted(readings[i].mark)) keywords_.push_back(list[i]);
    }
    if (keywords_.size() == list.size() && search_.alphabet.spells(" ")) {
      // A lexer judges a word only once it has ended.
      const Site ended{walk_.setup(), walk_.prefix(), " "};
      readings = co_await search_.prober.ask(ended, list);
      keywords_.clear();
      for (std::size_t i = 0; i < list.size(); ++i) {
        if (is_accepted(readings[i].mark)) keywords_.push_back(list[i] + " ");
      }
    }
    choosy_ = keywords_.size() * 3 <= list.size() + 2;
    co_return false;
  }

  /// In a field that takes anything, finds by bisection how many bytes it takes, and stops one short.
  Job<> fill_field(Symbol symbol) {
    const Bytes& filler = search_.alphabet[symbol];
    const auto padded = [&](std::size_t count) {
      Bytes text;
      while (count--) text += filler;
      return text;
    };
    std::size_t good = 0, bad = (search_.options.max_len - walk_.prefix().size()) / filler.size() + 1;
    const std::size_t room = bad;
    while (bad - good > 1) {
      const std::size_t count = bad == room ? std::min(4 * good + 4, room - 1) : (good + bad) / 2;
      const Input input = walk_.prefix() + padded(count);
      const Reading reading = co_await search_.prober.ask_one(walk_.setup(), input);
      (is_accepted(reading.mark) && !is_complete(reading.mark) ? good : bad) = count;
    }
    walk_.state().endless += bad == room;
    const Bytes text = padded(good);
    if (bad == room) co_await try_shorter_field(symbol, text);
    if (bad != room && good != 0) co_await walk_.append(text, false);
  }

  /// The field's length may be more than fits. One sweep of the symbol that opened it, in front of all
  /// the padding that fits, shows which lengths end in time.
  Job<> try_shorter_field(Symbol filler, const Bytes& padding) {
    const auto opening = filled_ ? walk_.last_stop_elsewhere() : std::nullopt;
    if (!opening) co_return;
    const Site site{walk_.setup(), walk_.prefix().substr(0, opening->size), padding};
    const Readings readings = co_await search_.prober.ask(site, search_.alphabet.all());
    const std::vector<Mark> alone = search_.model.states[opening->state].marks;
    unsigned strays = 0;
    for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
      if (!is_accepted(alone[symbol]) || kind_of(readings[symbol].mark) != MarkKind::rejected) continue;
      Walk walk(search_, walk_.setup());
      const Input start = site.head + search_.alphabet[symbol];
      co_await walk.jump(start);
      if (walk.state_id() != walk_.state_id() && ++strays < 3) continue;
      Closing shorter(search_, walk, hint_);
      co_await shorter.fill_field(filler);
      co_await shorter.run(3);
      co_return;
    }
  }

  Job<bool> move() {
    Random& random = search_.random;
    const std::size_t returns = walk_.times_in(walk_.state_id());
    const double keyword_chance = choosy_ ? tuning::needed_keyword_chance : tuning::any_keyword_chance;
    if (!keywords_.empty() && (walk_.state().accepted == 0 || random.chance(keyword_chance))) {
      const Bytes keyword = random.pick(keywords_);
      co_await walk_.append(keyword, true);
      co_return true;
    }
    const bool forced = walk_.state().accepted == 1;
    if (!forced && !progress_.empty() && search_.tries(tuning::partial_closers)) {
      const Bytes text =
          progress_[random.chance(tuning::best_part_chance) ? 0 : random.below(progress_.size())];
      co_await walk_.append(text, false);
      co_return true;
    }
    if (const auto word =
            search_.tries(tuning::closing_names) ? echoing_move(search_, walk_) : std::nullopt) {
      co_await walk_.append(*word, false);
      co_return true;
    }
    const auto symbol = closing_move(search_, walk_);
    if (!symbol) co_return false;
    const bool takes_all = walk_.state().accepted == walk_.state().marks.size();
    if (takes_all && !filled_ && returns >= 2 &&
        random.chance(tuning::fill_field_chance / (1 + walk_.state().endless))) {
      filled_ = true;
      co_await fill_field(*symbol);
      co_return true;
    }
    co_await walk_.step(*symbol);
    // A keyword or a magic value is spelled out to its end, at no cost in effort.
    for (unsigned steps = 0;
         steps < tuning::most_forced_steps && walk_.has_room() && is_forced(walk_.state()); ++steps) {
      const Symbol only = *closing_move(search_, walk_);
      if (!walk_.predict(only)) co_await walk_.step(only);
    }
    co_return true;
  }

  static bool is_forced(const State& state) {
    return state.accepted == 1 && std::ranges::none_of(state.marks, is_complete);
  }

  Search& search_;
  Walk& walk_;
  const Bytes& hint_;
  Candidates progress_, keywords_;
  bool choosy_ = false;  ///< few keywords are allowed here, so one of them is probably needed
  bool filled_ = false;
};

}  // namespace

Job<bool> close(Search& search, Walk& walk, const Bytes& hint, unsigned effort) {
  Closing closing(search, walk, hint);
  co_return co_await closing.run(effort);
}

}  // namespace feeler::guided
