#include "host/cover/corpus_run.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::size_t inputs_in_query = 64;

/// Neighbours with the same set-up share a query. On a stateful target, a sequence is its last input's
/// set-up.
std::vector<Query> queries_of(const std::vector<Case>& corpus, bool is_stateful) {
  std::vector<Query> queries;
  const auto add = [&](const Setup& setup, const Input& input) {
    if (queries.empty() || queries.back().setup != setup ||
        queries.back().candidates.size() == inputs_in_query)
      queries.push_back({.setup = setup, .raw = true});
    queries.back().candidates.push_back(input);
  };
  for (const Case& each : corpus) {
    if (is_stateful) {
      add(each.ending_at(each.inputs.size() - 1).setup, each.input());
    } else {
      for (const Input& input : each.messages()) add({}, input);
    }
  }
  return queries;
}

/// Returns the answer with the input to blame marked, so that the rest can run.
Answer without_culprit(Interruption& interruption) {
  Answer answer = std::move(interruption.unfinished.front());
  const auto& place = interruption.incident.place;
  // A place counts only the candidates that were sent.
  const Bytes* culprit =
      place ? &interruption.in_flight.at(place->query).candidates.at(place->candidate) : nullptr;
  for (const bool takes_any : {false, true}) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome != Outcome::pending) continue;
      if (!takes_any && (culprit == nullptr || answer.query.candidates[i] != *culprit)) continue;
      answer.results[i].outcome = interruption.incident.fault.outcome();
      return answer;
    }
  }
  return answer;
}

}  // namespace

PassCounts run_corpus(Device& device, const std::vector<Case>& corpus,
                      const std::function<bool()>& should_stop) {
  PassCounts counts;
  device.reset();
  for (Query& query : queries_of(corpus, device.info().stateful)) {
    Answer answer{.query = std::move(query)};
    for (bool is_answered = false; !is_answered;) {
      if (should_stop()) return counts;
      device.submit(std::move(answer));
      auto received = device.receive();
      auto* interruption = std::get_if<Interruption>(&received);
      is_answered = interruption == nullptr;
      if (!is_answered && interruption->lost) throw LinkError(*interruption->lost);
      if (!is_answered && !device.last_break().empty()) throw LinkError(device.last_break(), "");
      answer = is_answered ? std::get<Answer>(std::move(received)) : without_culprit(*interruption);
    }
    for (const Result& result : answer.results) {
      ++(was_run(result.outcome) ? counts.run : counts.left_out);
      counts.faults += is_fault(result.outcome) ? 1 : 0;
    }
  }
  return counts;
}

}  // namespace feeler
