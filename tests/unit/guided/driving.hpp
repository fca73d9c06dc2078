// Small parsers, and a loop that runs the guided search against one with several queries in flight.
#pragma once

#include <algorithm>
#include <deque>

#include "base/random.hpp"
#include "host/search/alphabet.hpp"
#include "host/search/guided/guided.hpp"
#include "tests/unit/search/paper_subjects.hpp"

namespace feeler::driving {

using paper::incorrect_at;
using paper::Subject;

/// The reference rig's costs. The tests have a budget of executions.
inline SearchOptions options(std::vector<Bytes> alphabet = printable_bytes()) {
  return {.max_len = 128,
          .alphabet = std::move(alphabet),
          .device = {.in_flight = 4, .sweeps = true, .costs = {4ms, 1ms, 87us, 21us}},
          .spares_executions = true};
}

/// value: a digit, a "string" of letters, or a [list,of,values].
inline Result lists(ByteView input) {
  std::size_t depth = 0;
  bool wants_value = true, in_string = false;
  for (std::size_t at = 0; at < input.size(); ++at) {
    const char c = input[at];
    if (in_string) {
      if (c != '"' && (c < 'a' || c > 'z')) return incorrect_at(at);
      in_string = c != '"';
    } else if (wants_value) {
      if (c != '[' && c != '"' && (c < '0' || c > '9')) return incorrect_at(at);
      depth += c == '[';
      in_string = c == '"';
      wants_value = c == '[';
    } else {
      if (depth == 0 || (c != ',' && c != ']')) return incorrect_at(at);
      depth -= c == ']';
      wants_value = c == ',';
    }
  }
  return {depth == 0 && !wants_value && !in_string ? Outcome::complete : Outcome::incomplete};
}

/// Takes one line, and says nothing about it until it has ended.
inline Subject line(const Bytes& wanted) {
  return [wanted](ByteView input) -> Result {
    if (input.find('\n') == ByteView::npos) return {Outcome::incomplete};
    return {input == wanted + "\n" ? Outcome::complete : Outcome::incorrect};
  };
}

class Driver {
 public:
  Driver(const SearchOptions& options, Subject given)
      : strategy(make_guided(options)), subject(std::move(given)) {}

  /// Whether an input that passes the test is run within `budget` more executions.
  bool runs(const std::function<bool(const Input&)>& test, std::size_t budget = 300'000) {
    bool found = false;
    for (const std::size_t end = executions + budget; !found && executions < end;) {
      while (waiting_.size() < in_flight) {
        auto query = strategy->next();
        if (!query) break;
        waiting_.push_back(std::move(*query));
      }
      if (waiting_.empty()) return false;
      most_in_flight = std::max(most_in_flight, waiting_.size());
      if (shuffled) std::swap(waiting_.front(), random_.pick(waiting_));
      Answer answer{.query = std::move(waiting_.front()), .tokens = heard};
      waiting_.pop_front();
      if (shuffled && random_.chance(0.1)) {
        strategy->take_back(answer.query);
        continue;
      }
      setup = answer.query.setup;
      ++queries;
      for (std::size_t i = 0; i < answer.query.candidates.size(); ++i, ++executions) {
        const Input input = answer.query.input(i);
        answer.results.push_back(subject(input));
        found = test(input) || found;
      }
      strategy->take(answer);
      for (Case& valid : strategy->take_valid()) kept.push_back(std::move(valid));
    }
    return found;
  }

  bool runs_valid(const std::function<bool(const Input&)>& test, std::size_t budget = 300'000) {
    return runs(
        [&](const Input& input) { return test(input) && subject(input).outcome == Outcome::complete; },
        budget);
  }
  bool finds(const Input& wanted, std::size_t budget = 300'000) {
    return runs([&](const Input& input) { return input == wanted; }, budget);
  }
  void run(std::size_t budget) {
    runs([](const Input&) { return false; }, budget);
  }
  bool knows(const Bytes& token) const { return std::ranges::count(strategy->learned().tokens, token) == 1; }

  std::unique_ptr<Strategy> strategy;
  Subject subject;
  std::size_t in_flight = 4;
  bool shuffled = false;  ///< answers come in any order, and some queries are taken back
  std::vector<Bytes> heard;

  Setup setup;  ///< of the query that is running
  std::vector<Case> kept;
  std::size_t executions = 0, queries = 0, most_in_flight = 0;

 private:
  std::deque<Query> waiting_;
  Random random_{5};
};

}  // namespace feeler::driving
