#include "host/replay/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/device/guard/given_steps.hpp"
#include "host/replay/output.hpp"
#include "host/replay/rack_replay.hpp"

namespace feeler {
namespace {

constexpr Duration progress_interval = 100ms;
/// Reading files never waits, so other tasks, and Ctrl-C, get a turn after this many entries.
constexpr std::uint64_t entries_per_turn = 1024;

bool can_be_read_again(const Path& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  return !exists(status) || is_regular_file(status) || is_directory(status);
}

class Job {
 public:
  Job(Clock& clock, const std::vector<DeviceConfig>& rack, const ReplayJob& job)
      : clock_(clock), rack_(rack), job_(job), output_(job, rack.size() == 1 ? board_.name : "rack") {
    if (rack.size() > 1) output_.name_boards();
  }

  ExitStatus run() {
    std::exception_ptr failure;
    std::optional<std::string> error;
    try {
      job_.dry_run ? list() : replay();
      if (job_.should_stop()) error = "the replay was interrupted";
      if (!error) check_coverage();
    } catch (const Error& caught) {
      failure = std::current_exception();
      error = caught.what();
    }
    output_.finish(clock_.now() - began_, error);
    for (const DeviceConfig& board : rack_) {
      const std::string counts = describe_counts(board.wear.record->sent, board.wear.budgets);
      if (!counts.empty()) output_.note((rack_.size() > 1 ? printable_name(board.name) + ": " : "") + counts);
    }
    if (failure && !output_.found_something()) std::rethrow_exception(failure);
    if (error) output_.note("feeler: " + *error);
    return output_.found_something() ? ExitStatus::found : ExitStatus::nothing_found;
  }

 private:
  /// Only the first reading says what it finds.
  std::unique_ptr<EntrySource> open() {
    CorpusOptions options = job_.corpus;
    options.note = [this, first = readings_++ == 0](const std::string& text) {
      if (first) output_.note(text);
    };
    if (!job_.expect.empty())
      options.was_sent_whole = [this](ByteView file) { return output_.expects(file); };
    return open_corpus(job_.paths, options);
  }

  template <class Action>
  void read_all(Action action) {
    const auto source = open();
    for (std::uint64_t count = 1; !job_.should_stop(); ++count) {
      auto entry = source->next();
      if (!entry) break;
      action(*entry);
      if (count % entries_per_turn == 0) clock_.yield();
    }
  }

  void list() {
    if (board_.wear.allows_step && std::ranges::all_of(job_.paths, can_be_read_again)) count_inputs();
    Gate gate(clock_, board_.allows, 0s, board_.wear);
    output_.start(std::nullopt);
    read_all([&](Entry& entry) {
      ReplayedEntry listed;
      for (std::size_t i = 0; i < entry.content.inputs.size(); ++i) {
        const bool refused =
            !gate.allows(entry.content.inputs[i], true) || !gate.count(entry.content.inputs[i]);
        listed.inputs.push_back({.source = entry.source_of(i),
                                 .board = board_.name,
                                 .input = std::move(entry.content.inputs[i]),
                                 .result = {.outcome = refused ? Outcome::refused : Outcome::pending}});
      }
      output_.add(std::move(listed));
    });
  }

  /// Reads everything once before the board is touched, so that a broken file sends nothing.
  std::optional<std::uint64_t> count_inputs() {
    if (const auto pipe = std::ranges::find_if_not(job_.paths, can_be_read_again); pipe != job_.paths.end()) {
      if (job_.repeat > 1)
        throw UsageError(printable_name(pipe->native()) + " cannot be read twice for --repeat",
                         "save it as a file");
      return std::nullopt;
    }
    std::uint64_t count = 0;
    bool timed = false;
    std::vector<GivenSteps> given;
    for (const DeviceConfig& board : rack_) {
      if (board.wear.allows_step) given.emplace_back(board.wear);
    }
    read_all([&](const Entry& entry) {
      for (GivenSteps& steps : given) steps.add(recording_of(entry.source), entry.content.messages());
      count += entry.content.inputs.size();
      timed = timed || entry.time;
    });
    if (job_.options.keep_timing && !timed)
      output_.note("--timing has no effect, since these inputs have no times");
    return count * job_.repeat;
  }

  void replay() {
    const auto total = count_inputs();
    if (total == 0 || job_.should_stop()) return;
    const ReplayHooks hooks{
        .on_entry = [this](ReplayedEntry entry) { output_.add(std::move(entry)); },
        .on_stray_fault = [this](const std::string& text) { output_.add_stray_fault(text); },
        .note = [this](const std::string& text) { output_.note(text); },
        .should_stop = job_.should_stop};
    RackReplay replayer(clock_, rack_, job_, hooks);
    replayer.connect();
    began_ = clock_.now();
    output_.start(total ? std::optional(*total * replayer.copies()) : total);
    const Task bar = clock_.spawn([&] {
      for (;; clock_.sleep_for(progress_interval))
        output_.show_progress(replayer.answered(), clock_.now() - began_);
    });
    for (std::uint64_t round = 0; round < job_.repeat && !job_.should_stop(); ++round) replayer.run(*open());
    replayer.check_complete();
  }

  /// A gate that tested nothing must not pass.
  void check_coverage() const {
    if (output_.inputs() == 0)
      throw UsageError("there is no input to replay", "check that the paths are the ones you meant");
    if (!job_.dry_run && output_.ran_nothing()) {
      throw UsageError("no input ran: the guard refused each, or it was too long for the board",
                       "see the list above, and the board file's [guard] table");
    }
    if (output_.matched_nothing()) {
      throw UsageError("none of these inputs is in " + printable_name(job_.expect.native()),
                       "give the output of a run of the same inputs");
    }
  }

  Clock& clock_;
  const std::vector<DeviceConfig>& rack_;
  const DeviceConfig& board_ = rack_.front();
  const ReplayJob& job_;
  ReplayOutput output_;
  Time began_ = clock_.now();
  unsigned readings_ = 0;
};

}  // namespace

ExitStatus run_replay(Clock& clock, const DeviceConfig& board, const ReplayJob& job) {
  return run_replay(clock, std::vector{board}, job);
}

ExitStatus run_replay(Clock& clock, const std::vector<DeviceConfig>& rack, const ReplayJob& job) {
  if (job.on_each_board && rack.size() < 2)
    throw UsageError("--each has only one board to run on", "give a rack file, or add --board");
  if (job.on_each_board && (!job.expect.empty() || !job.distil.empty())) {
    throw UsageError("--each compares the boards with one another", "leave out --expect and --distil");
  }
  if (job.dry_run && (!job.expect.empty() || !job.distil.empty())) {
    throw UsageError("a dry run has no results to compare or distil", "leave out --dry-run");
  }
  return Job(clock, rack, job).run();
}

}  // namespace feeler
