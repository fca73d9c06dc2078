// What the jobs of the sequence search share, and how they run cases and keep the new ones.
#pragma once

#include "host/search/guided/exchange.hpp"
#include "host/search/sequences/corpus.hpp"
#include "host/search/sequences/editor.hpp"
#include "host/search/sequences/machine.hpp"

namespace feeler::sequences {

using guided::Job;

/// Whom a job's time and finds are credited to.
struct Account {
  Yield* work = nullptr;    ///< the kind of work
  Yield* source = nullptr;  ///< the state or the entry that it started from, if any

  void add(double finds, double seconds) const;
};

/// A case to work on.
struct Start {
  Setup setup;
  Input message;
  Yield* yield = nullptr;
};

/// A message whose type may take two bytes.
struct PairSweep {
  Setup setup;
  Bytes head, tail;
  std::size_t done = 0;  ///< values of the first byte
};

class Search {
 public:
  explicit Search(SearchOptions given);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  const DeviceInfo& device() const { return options.device; }

  // Jobs that wait for the device.

  /// Where the device does not keep the set-up, each candidate runs after those before it.
  Job<std::vector<Result>> ask(Account account, Query query);
  /// Each message's result straight after the set-up.
  Job<std::vector<Result>> run_each(Account account, Setup setup, Sequence messages,
                                    bool with_replies = false);
  Job<Result> run(Account account, Setup setup, Input message, bool with_reply = false);
  /// Asks, and keeps what is new. `swept_at` is set if the candidates are all values of that byte.
  Job<std::vector<Result>> explore(Account account, Query query, std::optional<std::size_t> swept_at = {});
  /// Keeps those of these results that are new.
  Job<> absorb(Account account, Query query, std::vector<Result> results);
  /// Runs the case, and keeps it if its behaviour repeats and is new, or if `least` says so.
  Job<Result> consider(Account account, Setup setup, Input message, Novelty least = Novelty::none);

  // Choices, by what each state and entry has yielded. The corpus is not empty.

  StateId pick_state();
  /// Mostly its shortest way.
  Setup way_into(StateId state);
  /// An entry, or any message in some state.
  Start pick_start();
  Input pick_message();

  /// Whether a message with this outcome may be followed by others.
  bool may_be_step(ByteView message, Outcome outcome) const;
  /// How many steps must stay as they are, because the guard allows them only as the user gave them.
  std::size_t fixed_steps(const Setup& setup) const;
  /// Queues the case, to learn which state it leads to.
  void follow_later(const Setup& setup, const Input& message, bool is_urgent);
  void infer_framing_from(const std::vector<Input>& samples);

  SearchOptions options;
  Random random;
  guided::Exchange exchange;
  CostModel costs;
  CounterGauge gauge;
  Editor editor;
  Corpus corpus;
  Machine machine;
  std::set<Input> given_steps;
  bool has_met_fault = false;

  // Work that waits.
  std::deque<Sequence> seeds;
  std::deque<Case> overheard, unfollowed;
  std::deque<std::size_t> unswept, unrepeated, uncarried;  ///< entries
  std::deque<StateId> opened;                              ///< states in which a new type was accepted
  std::deque<PairSweep> unpaired;
  /// Hashes of a step and a blocked message that has been sent right after it.
  std::unordered_set<std::uint64_t> retried;
  std::vector<Case> unreported;

 private:
  Job<> test_framing(Account account);
  Job<Setup> trim(Account account, Setup setup, Input message, Result result);
  Job<> keep_limits(Account account, Query query, std::vector<Result> results, std::size_t at);
  void keep(Entry entry, const Result& result);
  void offer_probe(const Input& message);

  std::set<Setup> paired_;
  std::size_t accepted_ = 0;  ///< entries
};

}  // namespace feeler::sequences
