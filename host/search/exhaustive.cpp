#include "host/search/exhaustive.hpp"

#include <algorithm>
#include <map>

#include "host/core/flat.hpp"
#include "host/search/exhaustive_generated.h"
#include "host/search/sealed.hpp"

namespace feeler {
namespace {

constexpr std::string_view exhaustive_kind = "exhaustive 1";
/// Short inputs come first while this many batches can hold the frontier. Beyond that the search
/// goes depth first, which adds only a few batches for each byte of max_len.
constexpr std::size_t breadth_limit = 4096;

/// The inputs stem + symbol. They wait to be run or, once answered, to be extended.
struct Batch {
  Setup setup;
  Input stem;
  std::vector<std::uint32_t> symbols;
  bool answered = false;
};

constexpr bool may_lead_on(Outcome outcome) {
  return is_verdict(outcome) && outcome != Outcome::incorrect && outcome != Outcome::blocked;
}

class Exhaustive final : public Strategy {
 public:
  explicit Exhaustive(const SearchOptions& options) : options_(options), symbols_(options.alphabet) {
    has_tokens_ = std::ranges::any_of(symbols_, [](const Bytes& symbol) { return symbol.size() > 1; });
    symbols_.emplace_back();
    // The start is extended whatever its verdict: adapters often misjudge the empty input.
    const std::size_t size = options_.prefix.size();
    if (size >= options_.device.min_input && size <= options_.max_len) {
      add({.stem = options_.prefix, .symbols = {no_symbol()}});
    }
    add({.stem = options_.prefix, .symbols = {no_symbol()}, .answered = true});
  }

  std::optional<Query> next() override {
    while (!frontier_.empty()) {
      const auto place = frontier_.size() < breadth_limit ? frontier_.begin() : std::prev(frontier_.end());
      Batch& waiting = place->second;
      Batch batch = waiting.answered ? extend_one(waiting) : std::exchange(waiting, {});
      if (waiting.symbols.empty()) frontier_.erase(place);
      if (!batch.symbols.empty()) return ask(std::move(batch));
    }
    return {};
  }

  void take(const Answer& answer) override {
    const Batch batch = std::move(outstanding_.extract(answer.query.id).mapped());
    Batch alive{.setup = batch.setup, .stem = batch.stem, .answered = true};
    std::vector<std::uint32_t> blocked;
    for (std::size_t index = 0; index < batch.symbols.size(); ++index) {
      const Outcome outcome = answer.results[index].outcome;
      const std::uint32_t symbol = batch.symbols[index];
      if (outcome == Outcome::complete) found_.push_back({batch.setup, answer.query.input(index)});
      if (outcome == Outcome::blocked && batch.setup.empty()) blocked.push_back(symbol);
      if (may_lead_on(outcome) && symbol != no_symbol() &&
          answer.query.input_size(index) < options_.max_len) {
        alive.symbols.push_back(symbol);
      }
    }
    std::ranges::reverse(alive.symbols);
    add(std::move(alive));
    for (const Setup& setup : options_.device.setups) add({setup, batch.stem, blocked});
  }

  void take_back(const Query& query) override { add(std::move(outstanding_.extract(query.id).mapped())); }
  void add_seed(const Case& /*seed*/) override {}
  std::vector<Case> take_valid() override { return std::exchange(found_, {}); }
  SearchProgress progress() const override { return {.prefix = latest_}; }

  Bytes save() const override;
  bool restore(ByteView saved) override;

 private:
  /// The index of the empty string, which stands for the stem itself.
  std::uint32_t no_symbol() const { return static_cast<std::uint32_t>(options_.alphabet.size()); }

  void add(Batch batch) {
    const std::size_t size = batch.stem.size();
    if (!batch.symbols.empty()) frontier_.emplace(size, std::move(batch));
  }

  Query ask(Batch batch) {
    Query query{.id = ++last_id_, .setup = batch.setup, .prefix = batch.stem};
    for (const std::uint32_t symbol : batch.symbols) query.candidates.push_back(symbols_[symbol]);
    latest_ = batch.stem;
    outstanding_.emplace(query.id, std::move(batch));
    return query;
  }

  /// Takes one input from `parent`, and returns what is to be run after it.
  Batch extend_one(Batch& parent) {
    Batch batch{.setup = parent.setup, .stem = parent.stem + symbols_[parent.symbols.back()]};
    parent.symbols.pop_back();
    Batch too_short{.setup = batch.setup, .stem = batch.stem, .answered = true};
    const std::vector<Bytes> overhangs = has_tokens_ ? overhangs_after(batch.stem) : std::vector<Bytes>();
    for (std::uint32_t symbol = 0; symbol < no_symbol(); ++symbol) {
      const std::size_t size = batch.stem.size() + symbols_[symbol].size();
      if (size > options_.max_len || std::ranges::count(overhangs, symbols_[symbol]) > 0) continue;
      (size < options_.device.min_input ? too_short : batch).symbols.push_back(symbol);
    }
    add(std::move(too_short));
    return batch;
  }

  /// Tokens can spell one input in several ways, and only the way with the longest last token is
  /// taken. These are the ends of the tokens that can start inside `stem` and reach beyond it.
  std::vector<Bytes> overhangs_after(ByteView stem) const {
    stem.remove_prefix(options_.prefix.size());
    std::vector<Bytes> overhangs;
    std::vector<bool> is_boundary(stem.size() + 1);
    is_boundary[0] = true;
    for (std::size_t start = 0; start < stem.size(); ++start) {
      if (!is_boundary[start]) continue;
      const ByteView rest = stem.substr(start);
      for (const Bytes& token : options_.alphabet) {
        if (rest.starts_with(token)) {
          is_boundary[start + token.size()] = true;
        } else if (token.starts_with(rest)) {
          overhangs.push_back(token.substr(rest.size()));
        }
      }
    }
    return overhangs;
  }

  SearchOptions options_;
  std::vector<Bytes> symbols_;
  bool has_tokens_ = false;
  std::multimap<std::size_t, Batch> frontier_;  ///< by the stem's size
  std::map<std::uint64_t, Batch> outstanding_;
  std::uint64_t last_id_ = 0;
  Input latest_;
  std::vector<Case> found_;
};

Bytes Exhaustive::save() const {
  saved_exhaustive::StateT state;
  const auto put = [&](const Batch& batch) {
    auto& saved = *state.batches.emplace_back(std::make_unique<saved_exhaustive::BatchT>());
    saved.setup = batch.setup;
    saved.stem = batch.stem;
    saved.symbols = batch.symbols;
    saved.answered = batch.answered;
  };
  for (const auto& [id, batch] : outstanding_) put(batch);
  for (const auto& [size, batch] : frontier_) put(batch);
  // A valid input that has not been collected is found again.
  for (const Case& valid : found_) put({valid.setup, valid.input(), {no_symbol()}});
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(saved_exhaustive::State::Pack(builder, &state));
  return seal(bytes_of(builder), exhaustive_kind, options_);
}

bool Exhaustive::restore(ByteView saved) {
  const auto state = unpacked<saved_exhaustive::State>(unseal(saved, exhaustive_kind, options_).value_or(""));
  if (!state) return false;
  frontier_.clear();
  for (const auto& batch : state->batches) add({batch->setup, batch->stem, batch->symbols, batch->answered});
  return true;
}

}  // namespace

std::unique_ptr<Strategy> make_exhaustive(const SearchOptions& options) {
  return std::make_unique<Exhaustive>(options);
}

}  // namespace feeler
