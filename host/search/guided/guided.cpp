#include "host/search/guided/guided.hpp"

#include <algorithm>
#include <functional>

#include "host/search/guided/explorer.hpp"
#include "host/search/guided/framed.hpp"
#include "host/search/guided/havoc.hpp"
#include "host/search/guided/hex_numbers.hpp"
#include "host/search/guided/mutator.hpp"
#include "host/search/guided/obstacles.hpp"
#include "host/search/guided/review.hpp"
#include "host/search/guided/scanner.hpp"
#include "host/search/guided/snapshot.hpp"
#include "host/search/guided/stretcher.hpp"
#include "host/search/guided/timing.hpp"
#include "host/search/guided/tracer.hpp"
#include "host/search/guided/words.hpp"

namespace feeler {
namespace guided {
namespace {

Job<> study_next_seed(Knowledge& k) {
  auto& waiting = k.search.seeds.empty() ? k.unfinished_seeds : k.search.seeds;
  const auto seed = k.seeds_in_study.insert(k.seeds_in_study.end(), std::move(waiting.front()));
  waiting.pop_front();
  const bool finished = co_await study_seed(k.search, *seed);
  // A way to finish it may be learned later.
  if (!finished && seed->attempts++ < tuning::most_seed_attempts) k.unfinished_seeds.push_back(*seed);
  k.seeds_in_study.erase(seed);
}

/// Following states and trying the user's words pay soonest, so the start of a campaign is theirs.
bool is_warming_up(const Knowledge& k) {
  return k.search.prober.tally.executions < tuning::warm_up_executions;
}

/// What is left of a share of random mutation, which moves with its part of the recent finds.
double random_share(const Knowledge& k, double share) {
  if (is_warming_up(k) || !k.search.alphabet.is_bytes() || k.search.population.empty()) return 0;
  const double part =
      std::clamp<double>(k.random_yield, tuning::least_random_yield, tuning::most_random_yield);
  return share * part / (1 - part);
}

/// What is left of the share of work whose inputs hold many new bytes, since one skipped byte spoils each.
double scattering_share(const Knowledge& k, double share) {
  return k.search.prober.skipped.are_many() ? share * tuning::share_among_skips : share;
}

double checksum_share(const Knowledge& k) {
  const SearchOptions& options = k.search.options;
  if (is_warming_up(k) || options.framing || options.device.fix_up || k.search.alphabet.size() != 256 ||
      k.search.population.empty())
    return 0;
  const double share = k.search.corpus.empty()    ? tuning::blind_checksum_share
                       : k.search.model.textual() ? tuning::text_checksum_share
                                                  : tuning::checksum_share;
  return share / (1 + k.checksum_hunt.attempts / tuning::checksum_attempts_that_halve);
}

/// A kind of work: its share of the device's time just now, and its next job.
struct WorkKind {
  std::string_view name;
  double (*share)(const Knowledge&);
  Job<> (*job)(Knowledge&);
  bool is_random = false;  ///< it does not follow the parser's states
};

constexpr Work idle_time_work = 1;  // havoc

const std::array work_kinds{
    WorkKind{"seeds",
             [](const Knowledge& k) {
               return !k.search.seeds.empty()      ? tuning::seed_share
                      : k.unfinished_seeds.empty() ? 0
                                                   : tuning::unfinished_seed_share;
             },
             study_next_seed},
    WorkKind{"havoc",
             [](const Knowledge& k) {
               const bool has_assist = k.search.options.device.assist;
               return scattering_share(
                   k, random_share(k, has_assist ? tuning::havoc_share : tuning::unassisted_havoc_share));
             },
             [](Knowledge& k) { return havoc(k.search, k.search.model); }, true},
    WorkKind{"scan",
             [](const Knowledge& k) {
               return random_share(
                   k, k.search.reads_counts() ? tuning::scan_share : tuning::uncounted_scan_share);
             },
             [](Knowledge& k) { return scan(k.search); }, true},
    WorkKind{"trace",
             [](const Knowledge& k) {
               const bool can = !k.search.leads.empty() && k.search.reads_counts();
               const double share =
                   k.search.leads.is_promising() ? tuning::trace_share : tuning::stale_trace_share;
               return can ? random_share(k, share) : 0;
             },
             [](Knowledge& k) { return trace(k.search); }, true},
    WorkKind{"enumerate",
             [](const Knowledge& k) {
               return k.enumeration.has_work() && !is_warming_up(k) ? tuning::enumerate_share : 0;
             },
             [](Knowledge& k) { return enumerate(k.search, k.search.model, k.enumeration); }},
    WorkKind{"checksums", checksum_share,
             [](Knowledge& k) { return guess_checksum(k.search, k.search.model, k.checksum_hunt); }},
    WorkKind{"explore",
             [](const Knowledge& k) {
               const bool fruitless =
                   k.exploration.fruitless_walks > tuning::fruitless_walks && !k.search.corpus.empty();
               return fruitless ? tuning::fruitless_explore_share : tuning::explore_share;
             },
             [](Knowledge& k) { return explore(k.search, k.exploration); }},
    WorkKind{"survey",
             [](const Knowledge& k) {
               if (!k.survey.has_work(k.search.model)) return 0.0;
               return k.search.corpus.empty() ? tuning::blind_survey_share : tuning::survey_share;
             },
             [](Knowledge& k) { return survey(k.search, k.survey); }},
    WorkKind{"vary", [](const Knowledge& k) { return k.search.corpus.has_fresh() ? tuning::vary_share : 0; },
             [](Knowledge& k) { return vary(k.search); }},
    WorkKind{"hex",
             [](const Knowledge& k) {
               return k.search.hex_sites.empty() ? 0 : random_share(k, tuning::hex_share);
             },
             [](Knowledge& k) { return sweep_hex_number(k.search, k.search.model); }},
    WorkKind{"mutate",
             [](const Knowledge& k) {
               return k.search.corpus.empty() ? tuning::blind_mutate_share : tuning::mutate_share;
             },
             [](Knowledge& k) { return mutate(k.search); }},
    WorkKind{"stretch",
             [](const Knowledge& k) { return k.search.corpus.empty() ? 0 : tuning::stretch_share; },
             [](Knowledge& k) { return stretch(k.search, k.search.model.classes); }},
    WorkKind{"words",
             [](const Knowledge& k) {
               return k.search.word_sites.empty() ? 0 : scattering_share(k, tuning::word_share);
             },
             [](Knowledge& k) { return guess_words(k.search); }},
    WorkKind{"timing",
             [](const Knowledge& k) {
               return k.search.word_sites.empty() || !k.search.prober.trust.cycles || k.search.options.framing
                          ? 0
                          : tuning::timing_share;
             },
             [](Knowledge& k) { return time_words(k.search); }},
};

/// Filling all of the device's idle time with havoc slows the work that follows states, which a parser of
/// text alone needs most.
Pace pace_for(const SearchOptions& options) {
  const bool keeps_busy =
      options.device.has_slow_link() && !options.spares_executions && !Alphabet(options.alphabet).is_text();
  return keeps_busy ? tuning::busy_pace : tuning::sparing_pace;
}

class Guided final : public Strategy {
 public:
  explicit Guided(const SearchOptions& options)
      : given_(options), exchange_(options.device, pace_for(options)), known_(fresh_start()) {}

  std::optional<Query> next() override {
    if (!std::exchange(begun_, true) && search().model.states.empty()) exchange_.start(0, begin(search()));
    if (search().model.states.empty()) return exchange_.next();
    // A job may end without asking anything. If this many do, no input fits the limits.
    constexpr int most_idle_jobs = 10000, most_idle_fillers = 8;
    const bool is_idle = needs_filler();
    fillers_ = is_idle ? fillers_ + 1 : 0;
    for (int attempt = 0; attempt < most_idle_jobs; ++attempt) {
      const Work work = is_idle && attempt < most_idle_fillers ? idle_time_work : next_work();
      if (!exchange_.has_query(work)) exchange_.start(work, work_kinds[work].job(*known_));
      if (auto query = exchange_.next(work)) return query;
    }
    return exchange_.next();
  }

  void take(const Answer& answer) override {
    for (const Bytes& token : answer.tokens) add_token(token);
    exchange_.take(answer);
  }

  void add_token(const Bytes& token) override {
    std::vector<Bytes>& dictionary = search().options.dictionary;
    if (token.empty() || dictionary.size() >= given_.dictionary.size() + tuning::most_heard_words) return;
    if (std::ranges::find(dictionary, token) == dictionary.end()) dictionary.push_back(token);
  }

  void take_back(const Query& query) override { exchange_.take_back(query); }

  void add_seed(const Case& seed) override {
    const auto id = search().prober.id_of(seed.setup);
    if (!id || search().seeds.size() >= tuning::most_seeds) return;
    const Input whole = seed.input().starts_with(given_.prefix) ? seed.input() : given_.prefix + seed.input();
    search().seeds.push_back({*id, whole.substr(0, given_.max_len)});
  }

  std::vector<Case> take_valid() override {
    std::vector<Case> found;
    for (Entry& entry : std::exchange(search().corpus.unreported, {})) {
      found.emplace_back(search().prober.setups[entry.setup], std::move(entry.input));
    }
    return found;
  }

  SearchProgress progress() const override {
    return {search().model.states.size(), search().model.latest_prefix, obstacles_of(*known_)};
  }

  Learned learned() const override { return describe(search()); }
  Bytes save() const override { return save_search(*known_, given_.dictionary.size()); }

  bool restore(ByteView saved) override {
    auto restored = fresh_start();
    if (!restore_search(*restored, saved)) return false;
    for (const Seed& seed : search().seeds) {
      const auto id = restored->search.prober.id_of(search().prober.setups[seed.setup]);
      if (id) restored->search.seeds.push_back({*id, seed.input});
    }
    known_ = std::move(restored);
    return true;
  }

 private:
  Search& search() const { return known_->search; }

  std::unique_ptr<Knowledge> fresh_start() {
    std::unique_ptr<Knowledge> known(new Knowledge{Search(given_, exchange_)});
    Search& fresh = known->search;
    fresh.prober.on_readings = std::bind_front(note_verdicts, std::ref<Common>(fresh));
    fresh.leads.add({{.body = given_.prefix}, given_.prefix.size()});
    std::erase(fresh.options.dictionary, Bytes());
    if (given_.dictionary.size() <= tuning::small_dictionary && fresh.alphabet.is_bytes()) {
      for (const Bytes& word : fresh.options.dictionary) fresh.corpus.add_token(word, true);
    }
    return known;
  }

  /// Havoc takes the device long and the link hardly at all, so it goes between queries that do the opposite.
  bool needs_filler() { return fillers_ < tuning::most_fillers && exchange_.is_link_bound() && can_fill(); }

  bool can_fill() {
    const WorkKind& kind = work_kinds[idle_time_work];
    const bool is_early =
        search().model.textual() && search().prober.tally.executions < tuning::text_head_start;
    const bool does_harm = exchange_.is_resting(idle_time_work) || search().prober.skipped.are_many();
    return given_.device.assist && !is_early && !does_harm && kind.share(*known_) > 0 &&
           search().tries({kind.name});
  }

  /// Fair queueing: each kind's clock runs by what it spends over its share, and the earliest sends the
  /// next query. So a long job cannot take more than its share.
  Work next_work() {
    std::optional<Work> earliest;
    for (Work work = 0; work < work_kinds.size(); ++work) {
      const double share = work_kinds[work].share(*known_);
      if (share == 0 || !search().tries({work_kinds[work].name})) {
        // Its last jobs may still be running.
        if (exchange_.has_query(work)) return work;
        continue;
      }
      const double spent = std::exchange(exchange_.spent(work), 0);
      (work_kinds[work].is_random ? random_seconds_ : state_seconds_) += spent;
      clocks_[work] = std::max(clocks_[work], now_) + spent / share;
      if (!earliest || clocks_[work] < clocks_[*earliest]) earliest = work;
    }
    weigh_finds();
    now_ = clocks_[*earliest];
    // Even a job that asks nothing moves its clock on.
    if (!exchange_.has_query(*earliest)) exchange_.spent(*earliest) += exchange_.cost(0, 1, 0) / 8;
    return *earliest;
  }

  /// Compares the finds of the two families of work for the time that each has had. Both fade.
  void weigh_finds() {
    if (state_seconds_ + random_seconds_ < tuning::yield_seconds) return;
    Search& now = search();
    const double random_rate = (now.random_finds * tuning::random_find_worth + 1) / (random_seconds_ + 1e-3);
    known_->random_yield = random_rate / (random_rate + (now.state_finds + 1) / (state_seconds_ + 1e-3));
    now.state_find_rate = now.state_finds / (state_seconds_ + 1e-3);
    for (double* recent : {&now.random_finds, &now.state_finds, &random_seconds_, &state_seconds_})
      *recent *= tuning::yield_decay;
  }

  SearchOptions given_;
  Exchange exchange_;
  std::unique_ptr<Knowledge> known_;
  std::array<double, work_kinds.size()> clocks_{};
  double now_ = 0, state_seconds_ = 0, random_seconds_ = 0;
  std::size_t fillers_ = 0;  ///< since the last other query
  bool begun_ = false;
};

}  // namespace
}  // namespace guided

std::unique_ptr<Strategy> make_guided(const SearchOptions& options) {
  return guided::make_framed(
      options, [](const SearchOptions& inner) { return std::make_unique<guided::Guided>(inner); });
}

}  // namespace feeler
