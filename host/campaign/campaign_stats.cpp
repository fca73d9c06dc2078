#include "host/campaign/campaign_stats.hpp"

namespace feeler {

CampaignStats::CampaignStats(Clock& clock, CampaignStore& store)
    : clock_(clock), store_(store), before_(store.totals()), counters_(before_.counters) {
  valid_.restore(store.get(key::valid_sample).value_or(""));
}

std::size_t CampaignStats::record(const Answer& answer, bool keeps_valid) {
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
    if (valid_.add(input) && keeps_valid) store_.add_valid(input);
  }
  if (refused != 0) count(counter::refused, refused);
  if (avoided != 0) count(counter::avoided, avoided);
  run_executions_ += ran;
  run_skipped_ += avoided;
  return ran;
}

bool CampaignStats::keep(const Case& valid, const std::string& queue_folder) {
  if (!store_.add_to_queue(valid, brief_totals(), queue_folder)) return false;
  last_valid_ = valid.input();
  return true;
}

Totals CampaignStats::brief_totals() const {
  return {.elapsed = before_.elapsed + run_time(), .executions = before_.executions + run_executions_};
}

Totals CampaignStats::totals(const std::vector<BoardStatus>& boards) const {
  Totals totals = brief_totals();
  totals.valid = std::max(valid_.count(), before_.valid);
  totals.queue = store_.queue_size();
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

void CampaignStats::checkpoint(const Totals& totals) {
  store_.set(key::valid_sample, valid_.save());
  store_.checkpoint(totals);
}

}  // namespace feeler
