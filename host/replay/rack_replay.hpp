// Replays on one board or several at once, and hands the results on in the
// order of the corpus. Either each entry runs on one board, or every entry on each.
#pragma once

#include "host/pool/board_pool.hpp"
#include "host/replay/job.hpp"

namespace feeler {

class RackReplay final : WorkSource {
 public:
  /// With job.on_each_board, `hooks.on_entry` gets each entry once for each board, and a result that
  /// is not the first board's has a `change`.
  RackReplay(Clock& clock, const std::vector<DeviceConfig>& boards, const ReplayJob& job, ReplayHooks hooks);
  ~RackReplay() override;

  /// Boards that do not answer are left out. Throws LinkError if none does.
  void connect();
  /// Throws LinkError if an entry could not be run.
  void run(EntrySource& source);
  /// With job.on_each_board, throws LinkError if a board has been left out.
  void check_complete() const;

  /// How many results each input gives.
  std::size_t copies() const;
  std::uint64_t answered() const;

 private:
  struct Worker;
  struct Slot {
    Entry entry;
    std::vector<std::optional<ReplayedEntry>> results;  ///< by worker, or just one
    bool has_lost_a_board = false;
  };

  void work(PooledBoard& board) override;
  bool give_back(PooledBoard& board, bool is_news) override;
  std::optional<Entry> next_for(Worker& worker);
  bool read_ahead();
  void take(Worker& worker, ReplayedEntry result);
  void release();
  bool is_finished() const;

  Clock& clock_;
  const ReplayJob& job_;
  ReplayHooks hooks_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Signal changed_{clock_};

  EntrySource* source_ = nullptr;  ///< null once it is used up
  std::deque<Slot> window_;
  std::uint64_t first_ = 0;                 ///< the number of the window's first entry
  std::deque<std::uint64_t> to_run_again_;  ///< entries of boards that were lost
  BoardPool pool_{clock_};
};

}  // namespace feeler
