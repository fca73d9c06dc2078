// The small parsers of the failure-feedback paper, and a loop that runs a strategy against one.
#pragma once

#include <functional>
#include <set>

#include "host/search/strategy.hpp"

namespace feeler::paper {

using Subject = std::function<Result(ByteView)>;

inline Result incorrect_at(std::size_t offset) {
  return {.outcome = Outcome::incorrect, .offset = static_cast<std::uint32_t>(offset)};
}

/// Accepts one word, and rejects a wrong byte at once.
inline Subject word(const Bytes& wanted) {
  return [wanted](ByteView input) -> Result {
    if (input == wanted) return {Outcome::complete};
    return {wanted.starts_with(input) ? Outcome::incomplete : Outcome::incorrect};
  };
}

/// Balanced brackets, with any number of "x" in them.
inline Result brackets(ByteView input) {
  std::size_t open = 0;
  for (std::size_t at = 0; at < input.size(); ++at) {
    if (input[at] == '(') {
      ++open;
    } else if (open == 0 || (input[at] != ')' && input[at] != 'x')) {
      return incorrect_at(at);
    } else if (input[at] == ')') {
      --open;
    }
  }
  return {open == 0 && !input.empty() ? Outcome::complete : Outcome::incomplete};
}

inline Answer answer(const Query& query, const Subject& subject) {
  Answer answer{.query = query};
  for (std::size_t index = 0; index < query.candidates.size(); ++index) {
    answer.results.push_back(subject(query.input(index)));
  }
  return answer;
}

struct Run {
  std::vector<Input> executed, kept;
  bool ended = false;
};

/// Stops after `budget` executions, or once `enough` inputs are kept.
inline Run run(Strategy& strategy, const Subject& subject, std::size_t budget,
               std::size_t enough = SIZE_MAX) {
  Run run;
  while (run.executed.size() < budget && run.kept.size() < enough) {
    const auto query = strategy.next();
    run.ended = !query;
    if (run.ended) break;
    for (std::size_t index = 0; index < query->candidates.size(); ++index) {
      run.executed.push_back(query->input(index));
    }
    strategy.take(answer(*query, subject));
    for (const Case& valid : strategy.take_valid()) run.kept.push_back(valid.input());
  }
  return run;
}

}  // namespace feeler::paper
