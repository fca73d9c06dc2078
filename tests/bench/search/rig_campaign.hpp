// The campaign that users run, with its folder, on simulated boards.
#pragma once

#include <list>

#include "host/campaign/campaign.hpp"
#include "tests/sim/simulated_board.hpp"

namespace feeler::bench {

struct Run {
  Rig rig;
  SearchOptions search;
  std::string alphabet;  ///< the name of search.alphabet
  std::vector<Input> seeds;
  Duration time{};
  std::size_t goal = SIZE_MAX;  ///< edges at which to stop early
  std::size_t boards = 1;
};

class RigCampaign {
 public:
  /// `run` must outlive it.
  RigCampaign(const Run& run, CampaignLimits limits);

  /// Once.
  void run(const SimulatedTarget& target);
  void stop() { campaign_.stop(); }

  Duration elapsed() const { return clock_.now() - Time(); }
  std::uint64_t executions() const;
  /// The members of a JSON object.
  std::string report() const;
  /// To stderr.
  void print_learned() const;

 private:
  const Run& run_;
  SimulatedClock clock_;
  std::list<SimulatedBoard> boards_;
  TemporaryFolder scratch_;
  CampaignStore store_;
  Campaign campaign_;
};

Duration execution_time(const Rig& rig, std::size_t size);
double cpu_seconds();

}  // namespace feeler::bench
