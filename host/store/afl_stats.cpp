#include "host/store/afl_stats.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/error.hpp"

namespace feeler {

void write_afl_stats(const CampaignReader& campaign, const Totals& totals, bool is_sample) {
  const std::time_t now = std::time(nullptr);
  const long seconds = totals.elapsed / 1s;
  const double rate = static_cast<double>(totals.executions) / std::max(to_seconds(totals.elapsed), 1e-3);

  // afl-whatsup runs this file as a shell script, so it holds nothing that a device has said.
  std::string stats;
  const auto put = [&](const char* name, const auto& value) {
    stats += fmt::format("{:<18}: {}\n", name, value);
  };
  put("start_time", now - seconds);
  put("last_update", now);
  put("run_time", seconds);
  put("fuzzer_pid", ::getpid());
  put("execs_done", totals.executions);
  put("execs_per_sec", fmt::format("{:.2f}", rate));
  put("corpus_count", totals.queue);
  put("saved_crashes", totals.crashes);
  put("saved_hangs", totals.hangs);
  put("valid_inputs", totals.valid);
  put("states", totals.states);
  write_file_atomically(campaign.folder() / "fuzzer_stats", stats, campaign.folder() / ".staging");
  if (!is_sample) return;

  const Path path = campaign.folder() / "plot_data";
  std::ofstream plot(path, std::ios::app | std::ios::ate);
  if (plot.tellp() == 0) {
    plot << "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
            "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n";
  }
  plot << fmt::format("{}, 0, 0, {}, 0, 0, 0.00%, {}, {}, 0, {:.2f}, {}, {}\n", seconds, totals.queue,
                      totals.crashes, totals.hangs, rate, totals.executions, totals.states);
  if (!plot.flush()) throw UsageError(fmt::format("cannot write {}", path.string()), "free some disk space");
}

}  // namespace feeler
