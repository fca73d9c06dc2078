#include "host/search/guided/guided.hpp"

#include <algorithm>
#include <map>

#include "host/search/guided/explorer.hpp"
#include "host/search/guided/framed.hpp"
#include "host/search/guided/mutator.hpp"
#include "host/search/guided/snapshot.hpp"
#include "host/search/guided/stretcher.hpp"
#include "host/search/guided/timing.hpp"
#include "host/search/guided/words.hpp"

namespace feeler {
namespace guided {
namespace {

constexpr std::size_t most_seeds = 1 << 16, most_heard = 4096;
/// A dictionary of up to this size is taken on trust. The words of a larger one are tested first.
constexpr std::size_t small_dictionary = 48;

class Guided final : public Strategy {
 public:
  explicit Guided(const SearchOptions& options) : given_(options), search_(fresh_search()) {}

  std::optional<Query> next() override {
    Exchange& exchange = search_->exchange;
    if (!std::exchange(begun_, true) && search_->model.states.empty())
      exchange.start(Work::seeds, begin(*search_));
    // A job may end without asking anything. If this many do, no input fits the limits.
    for (int attempt = 0; attempt < 10000; ++attempt) {
      if (auto query = exchange.next()) return query;
      if (search_->model.states.empty()) break;
      start_job();
    }
    return {};
  }

  void take(const Answer& answer) override {
    for (const Bytes& token : answer.tokens) add_token(token);
    search_->exchange.take(answer);
  }

  void add_token(const Bytes& token) override {
    std::vector<Bytes>& dictionary = search_->options.dictionary;
    if (token.empty() || dictionary.size() >= given_.dictionary.size() + most_heard) return;
    if (std::ranges::find(dictionary, token) == dictionary.end()) dictionary.push_back(token);
  }

  void take_back(const Query& query) override { search_->exchange.take_back(query); }

  void add_seed(const Case& seed) override {
    const auto id = search_->prober.id_of(seed.setup);
    if (!id || search_->seeds.size() >= most_seeds) return;
    const Input whole = seed.input().starts_with(given_.prefix) ? seed.input() : given_.prefix + seed.input();
    search_->seeds.push_back({*id, whole.substr(0, given_.max_len)});
  }

  std::vector<Case> take_valid() override {
    std::vector<Case> found;
    for (Entry& entry : std::exchange(search_->corpus.unreported, {})) {
      found.push_back({search_->prober.setups[entry.setup], std::move(entry.input)});
    }
    return found;
  }

  SearchProgress progress() const override { return {search_->model.states.size(), search_->latest_prefix}; }
  Learned learned() const override { return describe(*search_); }

  Bytes save() const override { return save_search(*search_, studying_, given_.dictionary.size()); }

  bool restore(ByteView saved) override {
    auto restored = fresh_search();
    if (!restore_search(*restored, saved)) return false;
    for (const Seed& seed : search_->seeds) {
      const auto id = restored->prober.id_of(search_->prober.setups[seed.setup]);
      if (id) restored->seeds.push_back({*id, seed.input});
    }
    search_ = std::move(restored);
    return true;
  }

 private:
  std::unique_ptr<Search> fresh_search() const {
    auto search = std::make_unique<Search>(given_);
    std::erase(search->options.dictionary, Bytes());
    if (given_.dictionary.size() <= small_dictionary && search->alphabet.is_bytes()) {
      for (const Bytes& word : search->options.dictionary) search->corpus.add_token(word, true);
    }
    return search;
  }

  /// The part of the device's time that each kind of work gets while it has something to do.
  double share_of(Work work) const {
    const Search& search = *search_;
    switch (work) {
      case Work::seeds:
        return !search.seeds.empty() ? 100 : search.unfinished_seeds.empty() ? 0 : 2;
      case Work::explore:
        return search.fruitless_walks > 200 && !search.corpus.empty() ? 15 : 40;
      case Work::vary:
        return search.corpus.has_fresh() ? 25 : 0;
      case Work::mutate:
        return search.corpus.empty() ? 3 : 25;
      case Work::stretch:
        return search.corpus.empty() ? 0 : 8;
      case Work::words:
        return search.word_sites.empty() ? 0 : 12;
      case Work::timing:
        return search.word_sites.empty() || !search.prober.trust.cycles ? 0 : 8;
    }
    return 0;
  }

  /// Fair queueing: each kind's clock runs by what it spends over its share, and the earliest goes next.
  Work next_work() {
    std::optional<std::size_t> earliest;
    for (std::size_t i = 0; i < kinds_of_work; ++i) {
      const double share = share_of(static_cast<Work>(i));
      if (share == 0) continue;
      clocks_[i] = std::max(clocks_[i], now_) +
                   std::exchange(search_->exchange.spent(static_cast<Work>(i)), 0) / share;
      if (!earliest || clocks_[i] < clocks_[*earliest]) earliest = i;
    }
    now_ = clocks_[*earliest];
    const auto work = static_cast<Work>(*earliest);
    // Even a job that asks nothing moves its clock on.
    search_->exchange.spent(work) += search_->exchange.cost(0, 1, 0) / 8;
    return work;
  }

  Job<> study_next_seed() {
    auto& waiting = search_->seeds.empty() ? search_->unfinished_seeds : search_->seeds;
    const auto seed = studying_.insert(studying_.end(), std::move(waiting.front()));
    waiting.pop_front();
    co_await study_seed(*search_, *seed);
    studying_.erase(seed);
  }

  Job<> job_for(Work work) {
    switch (work) {
      case Work::seeds:
        return study_next_seed();
      case Work::explore:
        return explore(*search_);
      case Work::vary:
        return vary(*search_);
      case Work::stretch:
        return stretch(*search_);
      case Work::words:
        return guess_words(*search_);
      case Work::timing:
        return time_words(*search_);
      case Work::mutate:
        break;
    }
    return mutate(*search_);
  }

  void start_job() {
    const Work work = next_work();
    search_->exchange.start(work, job_for(work));
  }

  SearchOptions given_;
  std::list<Seed> studying_;
  std::unique_ptr<Search> search_;
  std::array<double, kinds_of_work> clocks_{};
  double now_ = 0;
  bool begun_ = false;
};

}  // namespace
}  // namespace guided

std::unique_ptr<Strategy> make_guided(const SearchOptions& options) {
  return guided::make_framed(
      options, [](const SearchOptions& inner) { return std::make_unique<guided::Guided>(inner); });
}

}  // namespace feeler
