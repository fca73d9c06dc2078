// Everything that a replay makes of its results: lines, the bar, the comparison, files and the summary.
#pragma once

#include <map>

#include "host/replay/distiller.hpp"
#include "host/replay/job.hpp"
#include "host/replay/junit.hpp"
#include "host/replay/progress.hpp"

namespace feeler {

class ReplayOutput {
 public:
  /// Reads --expect, and checks that the files to be written can be. `job` must outlive this.
  ReplayOutput(const ReplayJob& job, const std::string& board);

  /// Lines are to say which board they come from.
  void name_boards() { names_boards_ = true; }
  void start(std::optional<std::uint64_t> total);
  void add(ReplayedEntry entry);
  void add_stray_fault(const std::string& text);
  void note(const std::string& text);
  void show_progress(std::uint64_t done, Duration elapsed);
  /// `error` is why the run ended early, if it did.
  void finish(Duration elapsed, const std::optional<std::string>& error);

  std::uint64_t inputs() const { return inputs_; }
  /// A crash, a hang or a difference.
  bool found_something() const { return faults_ + changes_ > 0; }
  bool ran_nothing() const;
  bool expects(ByteView input) { return expectations_ && expectations_->has(input); }
  bool matched_nothing() const { return expectations_ && expectations_->matched() == 0; }

 private:
  void print(const Replayed& replayed);
  void say(std::FILE* to, const std::string& line);
  std::string summary(Duration elapsed) const;
  void distil();

  const ReplayJob& job_;
  std::FILE* text_;  ///< for people: stderr if stdout is for JSON
  std::optional<Expectations> expectations_;
  std::optional<JunitWriter> junit_;
  std::optional<Distiller> distiller_;
  std::optional<Progress> progress_;
  bool every_line_ = false, names_boards_ = false;
  std::map<Outcome, std::uint64_t> outcomes_;
  std::uint64_t inputs_ = 0, faults_ = 0, stray_faults_ = 0, changes_ = 0;
};

}  // namespace feeler
