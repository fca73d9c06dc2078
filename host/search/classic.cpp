#include "host/search/classic.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/random.hpp"
#include "host/core/flat.hpp"
#include "host/search/classic_generated.h"
#include "host/search/sealed.hpp"

namespace feeler {
namespace {

constexpr std::string_view classic_kind = "classic 1";
/// Replies that give no verdict are taken as "incomplete" this many times in a row.
constexpr std::size_t most_undecided = 4;
/// Bounds the memory spent on telling new valid inputs from old ones.
constexpr std::size_t most_remembered = 1 << 19;
constexpr std::uint64_t most_choices = 1ULL << 40;

/// A place in the input, and what has been tried there: the paper's `seen_at`.
///
/// A choice is a sequence of 1 to `width` symbols, numbered shortest first.
struct Level {
  std::size_t start = 0;  ///< bytes before it
  std::size_t depth = 0;  ///< symbols before it
  std::size_t width = 1;
  std::size_t undecided = 0;
  std::set<std::uint64_t> seen;
};

struct Choice {
  std::uint64_t number = 0;
  std::size_t symbols = 0;
  Bytes bytes;
};

class Classic final : public Strategy {
 public:
  explicit Classic(const SearchOptions& options) : options_(options), random_(options.seed) {
    for (const Bytes& symbol : options_.alphabet) shortest_ = std::min(shortest_, symbol.size());
  }

  std::optional<Query> next() override {
    if (asking_) return {};
    for (;;) {
      if (levels_.empty() && !seeds_.empty()) return ask(seeds_.front().setup, seeds_.front().input());
      if (levels_.empty() && !start_attempt()) return {};
      if (!choose()) {
        backtrack();
      } else if (path_.size() + choice_.bytes.size() < options_.device.min_input) {
        advance(0);
      } else {
        return ask(setup_, path_ + choice_.bytes);
      }
    }
  }

  void take(const Answer& answer) override {
    asking_ = false;
    const Result& result = answer.results.front();
    if (result.outcome == Outcome::complete) keep(answer.query);
    if (levels_.empty()) {
      take_seed_result(result);
    } else {
      take_result(result);
    }
  }

  void take_back(const Query& /*query*/) override { asking_ = false; }

  void add_seed(const Case& seed) override {
    const Input cut = seed.input().substr(0, options_.max_len);
    if (is_usable_seed(cut)) seeds_.push_back({seed.setup, cut});
  }

  std::vector<Case> take_valid() override { return std::exchange(found_, {}); }
  SearchProgress progress() const override { return {.prefix = path_}; }

  Bytes save() const override;
  bool restore(ByteView saved) override;

 private:
  Query ask(const Setup& setup, Input input) {
    asking_ = true;
    Query query = Query::single(std::move(input), {.offset = true});
    query.id = ++last_id_;
    query.setup = setup;
    return query;
  }

  bool has_room_after(std::size_t size) const {
    return size <= options_.max_len && shortest_ <= options_.max_len - size;
  }

  bool start_attempt() {
    if (!accepted_ || !has_room_after(options_.prefix.size())) return false;
    accepted_ = false;
    setup_.clear();
    path_ = options_.prefix;
    levels_ = {{.start = path_.size()}};
    return true;
  }

  void end_attempt() { levels_.clear(); }

  std::uint64_t choice_count(std::size_t width) const {
    std::uint64_t count = 0;
    for (; width > 0 && count < most_choices; --width) count = (count + 1) * options_.alphabet.size();
    return count;
  }

  Choice choice_numbered(std::uint64_t number) const {
    Choice choice{.number = number};
    for (std::uint64_t rest = number + 1; rest > 0; rest = (rest - 1) / options_.alphabet.size()) {
      choice.bytes += options_.alphabet[(rest - 1) % options_.alphabet.size()];
      ++choice.symbols;
    }
    return choice;
  }

  /// Picks evenly among the choices that are left at the end of the path.
  bool choose() {
    Level& level = levels_.back();
    const std::uint64_t count = choice_count(level.width);
    while (level.seen.size() < count) {
      const std::uint64_t number = random_.below(count);
      if (level.seen.contains(number)) continue;
      choice_ = choice_numbered(number);
      if (path_.size() + choice_.bytes.size() <= options_.max_len) return true;
      level.seen.insert(number);
    }
    return false;
  }

  void backtrack() {
    levels_.pop_back();
    if (!levels_.empty()) path_.resize(levels_.back().start);
  }

  /// An attempt that reaches the length cap is given up, or it would drown in open brackets.
  void advance(std::size_t undecided) {
    accepted_ = true;
    levels_.back().seen.insert(choice_.number);
    path_ += choice_.bytes;
    const std::size_t depth = levels_.back().depth + choice_.symbols;
    levels_.push_back({.start = path_.size(), .depth = depth, .undecided = undecided});
    if (!has_room_after(path_.size()) || undecided > most_undecided) end_attempt();
  }

  /// Goes back to the symbol that holds `offset`. The failure may lie in the symbols after that one,
  /// so sequences of up to `overapprox` symbols become choices there.
  ///
  /// The paper's listing also marks the last symbol as seen at the place that it goes back to. It
  /// was never tried there and may be the only right one, so it is left open.
  void rewind(std::size_t offset) {
    const std::size_t depth = levels_.back().depth + choice_.symbols;
    while (levels_.size() > 1 && levels_.back().start > offset) backtrack();
    Level& level = levels_.back();
    level.width = std::max(level.width, std::min(depth - level.depth, options_.overapprox));
  }

  void take_result(const Result& result) {
    levels_.back().seen.insert(choice_.number);
    switch (result.outcome) {
      case Outcome::complete:
        // Otherwise a language in which "1" is valid would never see "1+1".
        advance(0);
        if (random_.below(path_.size()) != 0) end_attempt();
        break;
      case Outcome::incomplete:
        advance(0);
        break;
      case Outcome::wrong_length:
      case Outcome::unknown:
        advance(levels_.back().undecided + 1);
        break;
      case Outcome::incorrect:
        if (result.offset) rewind(*result.offset);
        break;
      default:
        break;
    }
  }

  bool is_usable_seed(const Input& input) const {
    return input.size() > options_.prefix.size() && input.size() >= options_.device.min_input &&
           input.starts_with(options_.prefix);
  }

  /// An incorrect seed is cut until it is a prefix. Then one attempt starts from it.
  void take_seed_result(const Result& result) {
    Case seed = std::move(seeds_.front());
    seeds_.pop_front();
    if (result.outcome == Outcome::incorrect) {
      seed.input().resize(std::min<std::size_t>(result.offset.value_or(UINT32_MAX), seed.input().size() - 1));
      if (is_usable_seed(seed.input())) seeds_.push_front(std::move(seed));
    } else if (is_verdict(result.outcome) && result.outcome != Outcome::blocked &&
               has_room_after(seed.input().size())) {
      accepted_ = true;
      setup_ = std::move(seed.setup);
      path_ = std::move(seed.input());
      for (std::size_t start = options_.prefix.size(); start <= path_.size(); ++start) {
        levels_.push_back({.start = start, .depth = levels_.size()});
      }
    }
  }

  void keep(const Query& query) {
    std::uint64_t hash = stable_hash(query.prefix);
    for (const Input& step : query.setup) hash = stable_hash(step, hash);
    if (kept_.size() == most_remembered) kept_.clear();
    if (kept_.insert(hash).second) found_.push_back({query.setup, query.prefix});
  }

  SearchOptions options_;
  Random random_;
  std::size_t shortest_ = SIZE_MAX;  ///< of the symbols

  Setup setup_;
  Input path_;
  std::vector<Level> levels_;  ///< empty between attempts; the last one starts where the path ends
  bool accepted_ = true;       ///< whether the latest attempt got past its first symbol
  Choice choice_;
  bool asking_ = false;
  std::uint64_t last_id_ = 0;

  std::deque<Case> seeds_;
  std::set<std::uint64_t> kept_;
  std::vector<Case> found_;
};

Bytes Classic::save() const {
  saved_classic::StateT state;
  state.random = random_.state();
  state.setup = setup_;
  state.path = path_;
  state.kept.assign(kept_.begin(), kept_.end());
  state.accepted = accepted_;
  for (const Level& level : levels_) {
    auto& saved = *state.levels.emplace_back(std::make_unique<saved_classic::LevelT>());
    saved.start = level.start;
    saved.depth = level.depth;
    saved.width = level.width;
    saved.undecided = level.undecided;
    saved.seen.assign(level.seen.begin(), level.seen.end());
  }
  for (const Case& seed : seeds_) {
    auto& saved = *state.seeds.emplace_back(std::make_unique<saved_classic::SeedT>());
    saved.setup = seed.setup;
    saved.input = seed.input();
  }
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(saved_classic::State::Pack(builder, &state));
  return seal(bytes_of(builder), classic_kind, options_);
}

bool Classic::restore(ByteView saved) {
  const auto state = unpacked<saved_classic::State>(unseal(saved, classic_kind, options_).value_or(""));
  if (!state) return false;
  random_ = Random(state->random);
  setup_ = state->setup;
  path_ = state->path;
  kept_ = {state->kept.begin(), state->kept.end()};
  // A search that had ended tries once more: the firmware may have changed.
  accepted_ = state->accepted || state->levels.empty();
  for (const auto& level : state->levels) {
    levels_.push_back({level->start,
                       level->depth,
                       level->width,
                       level->undecided,
                       {level->seen.begin(), level->seen.end()}});
  }
  for (const auto& seed : state->seeds) seeds_.push_back({seed->setup, seed->input});
  return true;
}

}  // namespace

std::unique_ptr<Strategy> make_classic(const SearchOptions& options) {
  return std::make_unique<Classic>(options);
}

}  // namespace feeler
