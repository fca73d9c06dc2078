#include "host/store/afl_stats.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <fstream>

#include "base/error.hpp"

namespace feeler {
namespace {

/// afl-whatsup runs fuzzer_stats as a shell script, and afl-plot pastes the banner into HTML. So
/// the file holds nothing that a device has said, and of the folder's name only plain characters.
std::string banner_of(const Path& folder) {
  std::string name = (std::filesystem::absolute(folder) / "").lexically_normal().parent_path().filename();
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return "feeler-" + name;
}

}  // namespace

void AflStats::observe(const Totals& totals) {
  if (totals.queue > latest_.queue) last_find_ = totals.elapsed;
  if (totals.crashes > latest_.crashes) last_crash_ = totals.elapsed;
  if (totals.hangs > latest_.hangs) last_hang_ = totals.elapsed;
  if (totals.elapsed - latest_.elapsed >= 100ms && totals.executions >= latest_.executions) {
    rate_ = static_cast<double>(totals.executions - latest_.executions) /
            to_seconds(totals.elapsed - latest_.elapsed);
  }
  latest_ = totals;
}

void AflStats::write(const Totals& totals, bool is_sample) {
  observe(totals);
  // Newer versions of afl-whatsup find a campaign by this file, and do not read it.
  std::error_code ignored;
  if (!std::filesystem::exists(folder_ / "fuzzer_setup", ignored))
    write_file(folder_ / "fuzzer_setup", "# A feeler campaign. `feeler report` shows its settings.\n");
  write_file_atomically(folder_ / "fuzzer_stats", stats(), folder_ / ".staging");
  if (is_sample) add_plot_row();
}

std::string AflStats::stats() const {
  const std::time_t now = std::time(nullptr);
  const auto date_of = [&](std::optional<Duration> moment) {
    return moment ? now - (latest_.elapsed - *moment) / 1s : 0;
  };
  const double mean_rate =
      static_cast<double>(latest_.executions) / std::max(to_seconds(latest_.elapsed), 1e-3);

  std::string text;
  const auto put = [&](const char* name, const auto& value) {
    text += fmt::format("{:<18}: {}\n", name, value);
  };
  put("start_time", date_of(0s));
  put("last_update", now);
  put("run_time", latest_.elapsed / 1s);
  put("fuzzer_pid", ::getpid());
  // afl-whatsup divides by these two, and a zero would end it.
  put("execs_done", std::max<std::uint64_t>(latest_.executions, 1));
  put("corpus_count", std::max<std::uint64_t>(latest_.queue, 1));
  put("execs_per_sec", fmt::format("{:.2f}", mean_rate));
  put("execs_ps_last_min", fmt::format("{:.2f}", rate_));
  put("saved_crashes", latest_.crashes);
  put("saved_hangs", latest_.hangs);
  put("last_find", date_of(last_find_));
  put("last_crash", date_of(last_crash_));
  put("last_hang", date_of(last_hang_));
  put("edges_found", latest_.states);
  // These mean nothing here. Without them, afl-whatsup would show those of the fuzzer before.
  for (const char* name :
       {"cycles_done", "cycles_wo_finds", "cur_item", "pending_favs", "pending_total", "exec_timeout"}) {
    put(name, 0);
  }
  put("bitmap_cvg", "0.00%");
  put("afl_banner", banner_of(folder_));
  put("valid_inputs", latest_.valid);
  put("states", latest_.states);
  return text;
}

void AflStats::add_plot_row() {
  const Path path = folder_ / "plot_data";
  std::ofstream plot(path, std::ios::app | std::ios::ate);
  if (plot.tellp() == 0) {
    plot << "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
            "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n";
  }
  plot << fmt::format("{}, 0, 0, {}, 0, 0, 0.00%, {}, {}, 0, {:.2f}, {}, {}\n", latest_.elapsed / 1s,
                      latest_.queue, latest_.crashes, latest_.hangs, rate_, latest_.executions,
                      latest_.states);
  if (!plot.flush()) throw UsageError(fmt::format("cannot write {}", path.string()), "free some disk space");
}

}  // namespace feeler
