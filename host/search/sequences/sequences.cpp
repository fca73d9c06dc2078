// Shares the device's time among the kinds of work, and passes on the queries of the searches for single
// messages, which are called delegates here.
#include "host/search/sequences/sequences.hpp"

#include <algorithm>
#include <list>

#include "host/search/guided/seen.hpp"
#include "host/search/sequences/jobs.hpp"
#include "host/search/sequences/snapshot.hpp"

namespace feeler {
namespace sequences {
namespace {

struct WorkKind {
  std::string_view name;
  /// Of the device's time, before its yield counts. Zero if there is nothing to do.
  double (*share)(const Search&);
  Job<> (*job)(Search&, Yield*);
};

/// `busy` while work waits, and otherwise `idle`, once there is an entry to start from.
double share_of(const Search& search, bool waits, double busy, double idle) {
  return waits ? busy : search.corpus.entries.empty() ? 0 : idle;
}

const std::array work_kinds{
    WorkKind{"ordered-seeds", [](const Search& s) { return share_of(s, !s.seeds.empty(), 16, 0); },
             study_seed},
    WorkKind{"adopt", [](const Search& s) { return share_of(s, !s.overheard.empty(), 2, 0); }, adopt},
    WorkKind{"follow",
             [](const Search& s) {
               return s.machine.probes.empty() ? 0 : share_of(s, !s.unfollowed.empty(), 1.5, 0.4);
             },
             follow},
    WorkKind{"visit", [](const Search& s) { return share_of(s, false, 0, 0.6); }, visit},
    WorkKind{"sweep-entries", [](const Search& s) { return share_of(s, !s.unswept.empty(), 2, 0); },
             sweep_entry},
    WorkKind{"sweep-pairs", [](const Search& s) { return share_of(s, !s.unpaired.empty(), 4, 0); },
             sweep_pairs},
    WorkKind{"mutate-messages",
             [](const Search& s) {
               return share_of(s, false, 0, s.costs.is_link_bound() ? 10 : s.device().sweeps ? 4 : 0.4);
             },
             mutate_message},
    WorkKind{"mutate-sequences",
             [](const Search& s) { return share_of(s, false, 0, s.device().sweeps ? 2 : 0.6); },
             mutate_sequence},
    WorkKind{"repeat", [](const Search& s) { return share_of(s, !s.unrepeated.empty(), 1, 0.5); },
             repeat_step},
    WorkKind{
        "carry",
        [](const Search& s) { return s.device().replies ? share_of(s, !s.uncarried.empty(), 1, 0.4) : 0; },
        carry_values},
};

/// The delegates' shares. With no sweeps they find nearly all messages, and an ECU has much besides its
/// states.
constexpr double general_share = 1.5, console_general_share = 4, ecu_general_share = 16;
constexpr double state_search_share = 0.75, slow_state_search_share = 2;
constexpr std::size_t most_state_searches = 6, most_overheard = 256, most_seeds = 4096, most_lent_seeds = 32;
/// Work that finds nothing keeps this part of its share. The most fruitful gets all of it.
constexpr double least_part = 0.25;
/// In units of a small query: how long finds are remembered, and a state's search lives at least.
constexpr double memory_units = 1000, least_life_units = 1000;
/// A delegate's turn lasts for this many times the cost of going back to the start.
constexpr double restarts_in_a_turn = 6;

/// Fair queueing: a clock that runs by the time spent over the share. The earliest goes next.
struct Share {
  Yield fresh;   ///< since it was last accounted for
  Yield recent;  ///< fading
  double clock = 0;
};

struct Delegate {
  std::unique_ptr<Strategy> search;
  Setup way;  ///< into its state
  Share share;
  double lived = 0;
  std::size_t outstanding = 0;
  bool is_waiting = false;  ///< for an answer
};

class Sequences final : public Strategy {
 public:
  Sequences(const SearchOptions& options, std::unique_ptr<Strategy> general, StrategyMaker make_search)
      : search_(options), make_search_(std::move(make_search)) {
    delegates_.push_back({std::move(general)});
    for (const Setup& setup : options.device.setups) search_.seeds.push_back(setup);
    if (options.device.sweeps)
      search_.overheard.emplace_back(Setup(), options.prefix + search_.editor.filler());
  }

  std::optional<Query> next() override {
    // A job may end without asking anything.
    constexpr int most_idle_jobs = 1000;
    open_state_search();
    for (Delegate& delegate : delegates_) delegate.is_waiting = false;
    for (int attempt = 0; attempt < most_idle_jobs; ++attempt) {
      if (auto query = search_.exchange.next()) {
        turn_ = nullptr;
        return send(std::move(*query), {});
      }
      const auto [work, delegate] = choose();
      if (delegate != nullptr) {
        if (auto query = next_from(*delegate)) return query;
      } else if (work) {
        shares_[*work].fresh.seconds += search_.costs.unit() / 64;
        search_.exchange.start(0, work_kinds[*work].job(search_, &shares_[*work].fresh));
      } else {
        break;
      }
    }
    return std::nullopt;
  }

  void take(const Answer& answer) override {
    for (const Bytes& token : answer.tokens) share_token(token, sent_.at(answer.query.id).delegate);
    Answer own = answer;
    Delegate* const delegate = withdraw(own.query);
    if (delegate == nullptr) return search_.exchange.take(own);
    charge(*delegate, search_.costs.note_answer(answer));
    overhear(*delegate, answer);
    delegate->search->take(own);
  }

  void take_back(const Query& query) override {
    Query own = query;
    Delegate* const delegate = withdraw(own);
    delegate != nullptr ? delegate->search->take_back(own) : search_.exchange.take_back(own);
  }

  void add_seed(const Case& seed) override {
    // An ECU's search knows what to do with the set-ups that the user gives.
    if (seed.inputs.size() == 1 && (seed.setup.empty() || search_.device().diagnostics))
      general().add_seed(seed);
    Sequence messages = seed.messages();
    const bool is_hint = messages.size() == 1 && !search_.device().sweeps;
    if (is_hint || search_.seeds.size() >= most_seeds) return;
    for (Input& message : messages) {
      if (!message.starts_with(search_.options.prefix) && !search_.device().diagnostics)
        message.insert(0, search_.options.prefix);
      if (seed_messages_.size() < most_seeds) seed_messages_.insert(message);
    }
    // Sequences come before single messages, which could take their place in the corpus.
    search_.seeds.insert(messages.size() > 1 ? search_.seeds.begin() : search_.seeds.end(),
                         std::move(messages));
    has_new_seeds_ = true;
  }

  void add_token(const Bytes& token) override { share_token(token, nullptr); }

  std::vector<Case> take_valid() override {
    std::vector<Case> found = std::exchange(search_.unreported, {});
    for (Delegate& delegate : delegates_) {
      for (Case& valid : delegate.search->take_valid()) {
        if (!delegate.way.empty()) valid.setup = delegate.way;
        if (search_.device().sweeps) hear(valid);
        if (delegate.way.empty()) found.push_back(std::move(valid));
      }
    }
    return found;
  }

  SearchProgress progress() const override {
    SearchProgress progress = general().progress();
    // The start may accept nothing that later states do.
    if (search_.machine.states.size() > 1)
      std::erase_if(progress.obstacles,
                    [](const Obstacle& obstacle) { return obstacle.kind == Obstacle::no_valid_input; });
    progress.states += search_.machine.live_states().size() - 1;
    return progress;
  }

  Learned learned() const override {
    Learned learned = general().learned();
    learned.protocol = search_.machine.describe();
    return learned;
  }

  const DiagnosticMap* diagnostic_map() const override { return general().diagnostic_map(); }

  Bytes save() const override { return save_search(search_, general().save()); }

  bool restore(ByteView saved) override {
    const auto inner = restore_search(search_, saved);
    // A campaign may have begun with single messages.
    if (!inner) return general().restore(saved);
    if (general().restore(*inner)) return true;
    for (const Entry& entry : search_.corpus.entries) {
      if (entry.setup.empty() && entry.outcome == Outcome::complete) general().add_seed({{}, entry.message});
    }
    return true;
  }

 private:
  struct Sent {
    Delegate* delegate = nullptr;  ///< null for a job's query
    std::uint64_t id = 0;
    bool from_start = false;
  };
  struct Choice {
    std::optional<std::size_t> work;
    Delegate* delegate = nullptr;
  };

  Strategy& general() const { return *delegates_.front().search; }

  Query send(Query query, Sent sent) {
    sent.id = std::exchange(query.id, ++last_id_);
    sent_[query.id] = sent;
    return query;
  }

  /// Makes the query again what its asker sent.
  Delegate* withdraw(Query& query) {
    const Sent sent = sent_.extract(query.id).mapped();
    query.id = sent.id;
    if (sent.delegate == nullptr) return nullptr;
    --sent.delegate->outstanding;
    if (!sent.delegate->way.empty()) query.setup.clear();
    query.from_start = sent.from_start;
    return sent.delegate;
  }

  std::optional<Query> next_from(Delegate& delegate) {
    auto query = delegate.search->next();
    delegate.is_waiting = !query;
    if (!query) return std::nullopt;
    const Sent sent{.delegate = &delegate, .from_start = query->from_start};
    if (!delegate.way.empty()) query->setup = delegate.way;
    // An ECU's dialect enters each set-up from the default session anyway.
    const bool was_elsewhere = std::exchange(turn_, &delegate) != &delegate && last_id_ != 0;
    if (was_elsewhere && !search_.device().keeps_setup && !search_.device().diagnostics)
      query->from_start = true;
    if (was_elsewhere) turn_left_ = restarts_in_a_turn * search_.costs.restart();
    charge(delegate, search_.costs.note_query(*query));
    ++delegate.outstanding;
    return send(std::move(*query), sent);
  }

  void charge(Delegate& delegate, double seconds) {
    delegate.share.fresh.seconds += seconds;
    delegate.lived += seconds;
    if (&delegate == turn_) turn_left_ -= seconds;
  }

  double share_of_delegate(const Delegate& delegate) const {
    const DeviceInfo& device = search_.device();
    if (delegate.is_waiting) return 0;
    if (delegate.way.empty())
      return device.diagnostics ? ecu_general_share : device.sweeps ? general_share : console_general_share;
    return (device.sweeps ? state_search_share : slow_state_search_share) /
           static_cast<double>(delegates_.size() - 1);
  }

  Choice choose() {
    if (turn_ != nullptr && turn_left_ > 0 && !turn_->is_waiting) return {.delegate = turn_};
    // An ECU's services are mapped first.
    const DiagnosticMap* map = diagnostic_map();
    if (map != nullptr && !map->services_done && search_.options.prefix.empty())
      return {.delegate = delegates_.front().is_waiting ? nullptr : &delegates_.front()};
    if (std::exchange(has_new_seeds_, false))
      search_.infer_framing_from({seed_messages_.begin(), seed_messages_.end()});

    const double unit = search_.costs.unit();
    double best_rate = 0;
    for (const Share& share : shares_)
      best_rate = std::max(best_rate, share.recent.finds / (share.recent.seconds + unit * memory_units / 8));
    Choice choice;
    const Share* earliest = nullptr;
    const auto weigh = [&](Share& share, double weight, bool adapts, Choice candidate) {
      if (weight == 0) return;
      const Yield fresh = std::exchange(share.fresh, {});
      const double fading = 1 / (1 + fresh.seconds / (unit * memory_units));
      share.recent = {share.recent.finds * fading + fresh.finds,
                      share.recent.seconds * fading + fresh.seconds};
      const double part =
          adapts && best_rate > 0
              ? std::clamp(share.recent.rate(unit * memory_units / 8) / best_rate, least_part, 1.0)
              : 1;
      share.clock = std::max(share.clock, now_) + fresh.seconds / (weight * part);
      if (earliest == nullptr || share.clock < earliest->clock) earliest = &share, choice = candidate;
    };
    for (Delegate& delegate : delegates_)
      weigh(delegate.share, share_of_delegate(delegate), search_.device().sweeps, {.delegate = &delegate});
    for (std::size_t work = 0; work < work_kinds.size(); ++work) {
      const bool is_off = std::ranges::count(search_.options.without, work_kinds[work].name) != 0;
      weigh(shares_[work], is_off ? 0 : work_kinds[work].share(search_), true, {.work = work});
    }
    if (earliest != nullptr) now_ = earliest->clock;
    return choice;
  }

  /// A state that accepts a new type of message may well accept more, so it gets a search of its own.
  void open_state_search() {
    if (search_.opened.empty()) return;
    if (delegates_.size() > most_state_searches) {
      const auto oldest = std::next(delegates_.begin());
      if (oldest->outstanding != 0 || oldest->lived < least_life_units * search_.costs.unit()) return;
      if (turn_ == &*oldest) turn_ = nullptr;
      delegates_.erase(oldest);
    }
    const std::vector<Setup>& ways = search_.machine.states[take_first(search_.opened)].ways;
    if (ways.empty() || ways[0].empty() || std::ranges::count(delegates_, ways[0], &Delegate::way) != 0)
      return;
    if (std::ranges::count(search_.device().setups, ways[0]) != 0 || !search_.costs.fits(ways[0], 1)) return;

    SearchOptions options = search_.options;
    options.seed = search_.random.next();
    options.device.setups.clear();
    if (!options.device.restores && options.device.keeps_setup)
      options.device.costs.per_execution *= std::ssize(ways[0]) + 1;
    if (!search_.editor.framing.empty()) options.framing = search_.editor.framing;
    Strategy& search = *delegates_.emplace_back(Delegate{make_search_(options), ways[0]}).search;
    for (const Bytes& token : tokens_) search.add_token(token);
    const std::vector<std::size_t>& examples = search_.corpus.examples;
    for (std::size_t i = examples.size() - std::min(examples.size(), most_lent_seeds); i < examples.size();
         ++i) {
      const Entry& entry = search_.corpus.entries[examples[i]];
      if (entry.outcome == Outcome::complete || entry.outcome == Outcome::blocked)
        search.add_seed({{}, entry.message});
    }
  }

  void share_token(const Bytes& token, const Delegate* source) {
    search_.editor.add_token(token);
    if (tokens_.size() < most_seeds) tokens_.insert(token);
    for (Delegate& delegate : delegates_) {
      if (&delegate != source) delegate.search->add_token(token);
    }
  }

  void hear(const Case& found) {
    if (search_.overheard.size() < most_overheard) search_.overheard.push_back(found);
  }

  /// Passes on the first message of each type and verdict that a delegate comes across.
  void overhear(Delegate& delegate, const Answer& answer) {
    const Query& query = answer.query;
    const bool is_usable =
        !search_.device().diagnostics || query.setup.empty() || search_.machine.state_after(query.setup);
    for (std::size_t i = 0; is_usable && i < answer.results.size(); ++i) {
      const Result& result = answer.results[i];
      const bool is_telling =
          result.outcome == Outcome::complete || result.outcome == Outcome::blocked ||
          (!search_.device().sweeps && is_verdict(result.outcome) && !search_.device().diagnostics);
      if (!is_telling || (i > 0 && query.prefix.size() > search_.corpus.selector && search_.device().sweeps &&
                          result == answer.results[i - 1]))
        continue;
      const Case found = query.case_at(i);
      const Result verdict{.outcome = result.outcome, .detail = result.detail};
      if (search_.corpus.judge(found.input(), verdict) != Novelty::verdict) continue;
      const std::uint64_t key = verdict_code(result);
      // Each costs a way back to the start, so one example stands for all unknown types with one refusal.
      Bytes type = search_.corpus.type_name(found.input());
      if (result.outcome == Outcome::incorrect && !search_.corpus.knows(type)) type.clear();
      if (search_.overheard.size() >= most_overheard || !heard_.insert(Case(query.setup, type).hash(key)))
        continue;
      delegate.share.fresh.finds += result.detail ? 1 : 0;
      hear(found);
    }
  }

  Search search_;
  StrategyMaker make_search_;
  /// The first searches from the start.
  std::list<Delegate> delegates_;
  std::array<Share, work_kinds.size()> shares_{};
  double now_ = 0;

  std::map<std::uint64_t, Sent> sent_;
  std::uint64_t last_id_ = 0;
  Delegate* turn_ = nullptr;  ///< whose query went last, if it was a delegate's
  double turn_left_ = 0;

  guided::Seen heard_;
  std::set<Bytes> tokens_, seed_messages_;
  bool has_new_seeds_ = false;
};

}  // namespace
}  // namespace sequences

std::unique_ptr<Strategy> make_sequences(const SearchOptions& options, std::unique_ptr<Strategy> general,
                                         StrategyMaker make_search) {
  return std::make_unique<sequences::Sequences>(options, std::move(general), std::move(make_search));
}

}  // namespace feeler
