#include "host/campaign/ledger.hpp"

namespace feeler {

Ledger::Ledger(Clock& clock, CampaignStore& store)
    : clock_(clock), store_(store), before_(store.totals()), counters_(before_.counters) {
  valid_.restore(store.value("valid-sample").value_or(""));
}

void Ledger::begin(const std::string& firmware) {
  began_ = clock_.now();
  for (StoredFinding& stored : store_.findings()) {
    if (stored.finding.firmware == firmware) known_.add(std::move(stored.finding));
  }
}

std::size_t Ledger::record(const Answer& answer) {
  std::size_t ran = 0;
  std::size_t refused = 0;
  std::size_t avoided = 0;
  Input input = answer.query.prefix;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    const Outcome outcome = answer.results[i].outcome;
    ran += was_run(outcome) ? 1 : 0;
    refused += outcome == Outcome::refused ? 1 : 0;
    avoided += outcome == Outcome::avoided ? 1 : 0;
    if (outcome != Outcome::complete) continue;
    input.resize(answer.query.prefix.size());
    input.append(answer.query.candidates[i]).append(answer.query.tail);
    if (valid_.add(input)) store_.add_valid(input);
  }
  if (refused != 0) count(counter::refused, refused);
  if (avoided != 0) count(counter::avoided, avoided);
  run_executions_ += ran;
  return ran;
}

void Ledger::keep(const Keeper& keeper) {
  if (store_.add_to_queue(keeper.context, keeper.input, brief_totals())) last_valid_ = keeper.input;
}

std::optional<Path> Ledger::record(const FaultReport& report) {
  if (!report.is_new) {
    hit_again_.insert(report.finding.signature);
    return std::nullopt;
  }
  const Totals now = brief_totals();
  Finding& finding = *known_.find(report.finding.signature);
  finding.found_after = now.elapsed;
  return store_.put_finding(finding, now.executions);
}

Totals Ledger::brief_totals() const {
  return {.elapsed = before_.elapsed + run_time(), .executions = before_.executions + run_executions_};
}

Totals Ledger::totals(const std::vector<BoardStatus>& boards, std::size_t states) const {
  Totals totals = brief_totals();
  totals.valid = std::max(valid_.count(), before_.valid);
  totals.queue = store_.queue_size();
  totals.states = states;
  for (const Finding& finding : known_.all()) {
    if (finding.confirmed) ++(finding.fault.outcome() == Outcome::hang ? totals.hangs : totals.crashes);
  }
  totals.counters = counters_;
  totals.link_faults = before_.link_faults;
  for (const BoardStatus& board : boards) {
    totals.counters[counter::bytes_sent] += board.device.link.sent;
    totals.counters[counter::bytes_received] += board.device.link.received;
    totals.counters[counter::resets] += board.device.resets;
    totals.counters[counter::unexplained] += board.unexplained;
    for (const auto& [cause, faults] : board.device.link.faults) totals.link_faults[cause] += faults;
  }
  return totals;
}

void Ledger::checkpoint(const Totals& totals) {
  for (const std::string& signature : std::exchange(hit_again_, {})) {
    store_.put_finding(*known_.find(signature), totals.executions);
  }
  store_.set_value("valid-sample", valid_.save());
  store_.checkpoint(totals);
}

}  // namespace feeler
