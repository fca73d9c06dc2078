#include "tests/bench/search/rig_campaign.hpp"

#include <fmt/core.h>

#include <ctime>

namespace feeler::bench {
namespace {

CampaignOptions options_of(const Run& run, const CampaignLimits& limits) {
  CampaignOptions options;
  options.search.alphabet = run.alphabet;
  options.search.seed = run.search.seed;
  if (run.search.max_len < run.rig.max_input) options.search.max_len = run.search.max_len;
  options.search.dictionary = run.search.dictionary;
  options.search.framing = run.search.framing;
  options.limits = limits;
  options.adjust = [&run](SearchOptions& search) { search.without = run.search.without; };
  return options;
}

}  // namespace

RigCampaign::RigCampaign(const Run& run, CampaignLimits limits)
    : run_(run), store_(scratch_ / "campaign"), campaign_(clock_, store_, options_of(run, limits)) {}

void RigCampaign::run(const SimulatedTarget& target) {
  while (boards_.size() < run_.boards) {
    DeviceConfig config = boards_.emplace_back(clock_, run_.rig, target).device_config();
    config.name = std::to_string(boards_.size());
    campaign_.add_board(std::move(config));
  }
  for (const Input& seed : run_.seeds) campaign_.add_seed({{}, seed});
  campaign_.run();
}

std::uint64_t RigCampaign::executions() const {
  std::uint64_t count = 0;
  for (const SimulatedBoard& board : boards_) count += board.executions();
  return count;
}

std::string RigCampaign::report() const {
  const Totals totals = campaign_.status().totals;
  return fmt::format(R"("queue":{},"states":{},"cpu":{:.2f})", totals.queue, totals.states, cpu_seconds());
}

void RigCampaign::print_learned() const {
  const Learned learned = campaign_.strategy()->learned();
  for (const Bytes& token : learned.tokens) fmt::print(stderr, "token {}\n", escape(token));
  for (const LearnedState& state : learned.states) {
    fmt::print(stderr, "state {} takes {}, closed by {}\n", quote(state.example), state.accepted,
               state.closer ? quote(*state.closer) : "nothing");
  }
}

Duration execution_time(const Rig& rig, std::size_t size) {
  return rig.per_execution + rig.per_input_byte * static_cast<long>(size);
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace feeler::bench
