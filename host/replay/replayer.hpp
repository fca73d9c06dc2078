// Runs entries on one board, with its pipeline full, and hands their results on in order.
//
// A result is held back for a moment, since a device that dies late changes it. To spread a corpus
// over several boards, give each a Replayer in a task of its own, and let them share one source.
#pragma once

#include "host/formats/corpus/corpus.hpp"
#include "host/replay/replayed.hpp"
#include "host/replay/state_tracer.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

struct ReplayOptions {
  bool reset_each = false;    ///< before every entry, and not only before a sequence
  bool keep_timing = false;   ///< of a bus log
  bool fix_up = false;        ///< let the shim set lengths and checksums
  bool trace_states = false;  ///< fill in ReplayedEntry::states
};

struct ReplayHooks {
  std::function<void(ReplayedEntry)> on_entry;
  /// A fault that no result shows. The text is escaped.
  std::function<void(const std::string&)> on_stray_fault;
  std::function<void(const std::string&)> note;
  /// Ends the run once what is outstanding has been answered.
  std::function<bool()> should_stop = [] { return false; };
};

class Replayer {
 public:
  /// The device is connected. Throws UsageError if it cannot do what the options ask.
  Replayer(Device& device, KnownFaults& known, ReplayOptions options, ReplayHooks hooks);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;

  /// Every result that came is handed on, even if this throws.
  void run(EntrySource& source);

  std::uint64_t answered() const { return answered_; }

 private:
  /// An entry that has been sent, or is being sent.
  struct Held {
    ReplayedEntry entry;
    std::uint64_t first_id = 0;  ///< its inputs' queries are numbered from here
    std::optional<Time> answered_at;

    std::uint64_t end_id() const { return first_id + entry.inputs.size(); }
  };

  void play(Entry entry);
  void reset_for(const Entry& entry);
  void wait_for_turn(Duration log_time);
  void receive();
  void come_to_rest();
  void release(Time answered_by);
  void release_answered();
  void hand_over(ReplayedEntry entry);
  void take_fault(const FaultReport& report);
  Replayed* find(std::uint64_t id);

  Device& device_;
  Clock& clock_;
  ReplayOptions options_;
  ReplayHooks hooks_;
  std::optional<Fault> unexamined_;
  Runner runner_;
  std::optional<StateTracer> tracer_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::uint64_t next_id_ = 0, answered_ = 0, unexplained_ = 0;
  /// The last timed entry: its time in the log, and when it was due.
  std::optional<std::pair<Duration, Time>> last_turn_;
  bool warned_of_reset_ = false;
};

}  // namespace feeler
