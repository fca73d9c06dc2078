#include "host/replay/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/replay/json_lines.hpp"

namespace feeler {
namespace {

/// A longer run lists only the inputs that need attention.
constexpr std::uint64_t most_listed = 100;
constexpr std::size_t shown_bytes = 32;

std::string shown_hex(ByteView bytes) {
  return to_hex(bytes.substr(0, shown_bytes / 2), " ") + (bytes.size() > shown_bytes / 2 ? " ..." : "");
}

/// Text as text, and binary data as hex.
std::string shown(ByteView bytes) {
  const auto is_text = [](unsigned char c) {
    return (c >= ' ' && c < 0x7f) || c == '\t' || c == '\r' || c == '\n';
  };
  return std::ranges::all_of(bytes.substr(0, shown_bytes), is_text) ? quote(bytes, shown_bytes)
                                                                    : shown_hex(bytes);
}

std::string describe(const Replayed& replayed, bool names_board, const ReplayJob& job) {
  const Result& result = replayed.result;
  std::string outcome(result.outcome == Outcome::pending ? "would send" : name_of(result.outcome));
  if (result.offset) outcome += fmt::format(" at {}", *result.offset);
  std::string line =
      fmt::format("{:16} {}  {}", outcome, printable_name(replayed.source), shown(replayed.input));
  if (result.reply) line += "  -> " + shown(*result.reply);
  if (!result.reply && result.detail.value_or(0) != 0) line += fmt::format("  (detail {})", *result.detail);
  if (replayed.max_input)
    line += fmt::format("  ({}; the board takes {})", count_of(replayed.input.size(), "byte"),
                        format_count(*replayed.max_input));
  if (names_board) line += "  on " + printable_name(replayed.board);
  if (replayed.blame) line += fmt::format("\n{:16} {}", "", replayed.blame->describe());
  const std::string place =
      replayed.blame && job.place_of ? job.place_of(replayed.board, replayed.blame->fault) : "";
  if (!place.empty()) line += fmt::format("\n{:16} {}", "", place);
  if (replayed.change)
    line += fmt::format("\n{:16} {}: {}", "", job.on_each_board ? "differs" : "changed", *replayed.change);
  return line;
}

}  // namespace

ReplayOutput::ReplayOutput(const ReplayJob& job, const std::string& board)
    : job_(job), text_(job.json ? job.err : job.out) {
  if (!job.expect.empty()) {
    const CorpusOptions options{.note = [this](const std::string& text) { note(text); }};
    expectations_.emplace(ByteReader::of_file(job.expect), job.expect, job.compared, options);
  }
  if (!job.junit.empty()) junit_.emplace(job.junit, board);
  if (!job.distil.empty()) {
    prepare_distilled_folder(job.distil);
    distiller_.emplace();
  }
}

void ReplayOutput::start(std::optional<std::uint64_t> total) {
  every_line_ = job_.verbose || (!job_.json && (job_.dry_run || total.value_or(0) <= most_listed));
  if (!job_.dry_run) progress_.emplace(job_.err, total);
}

void ReplayOutput::add(ReplayedEntry entry) {
  std::vector<Behaviour> behaviours = std::move(entry.states);
  Sequence inputs;
  for (Replayed& replayed : entry.inputs) {
    const Outcome outcome = replayed.result.outcome;
    if (expectations_) replayed.change = expectations_->compare(replayed);
    ++inputs_;
    ++outcomes_[outcome == Outcome::wrong_length ? Outcome::unknown : outcome];
    faults_ += is_fault(outcome) ? 1 : 0;
    changes_ += replayed.change ? 1 : 0;
    print(replayed);
    if (junit_) junit_->add(replayed);
    if (!distiller_) continue;
    if (const auto behaviour = behaviour_of(replayed)) behaviours.push_back(*behaviour);
    inputs.push_back(std::move(replayed.input));
  }
  if (distiller_) distiller_->add(std::move(inputs), std::move(behaviours));
}

bool ReplayOutput::ran_nothing() const {
  return std::ranges::none_of(outcomes_, [](const auto& row) { return was_run(row.first); });
}

void ReplayOutput::print(const Replayed& replayed) {
  const Outcome outcome = replayed.result.outcome;
  if (job_.json) say(job_.out, to_json_line(replayed));
  const bool left_out = outcome == Outcome::too_long || outcome == Outcome::refused;
  if (every_line_ || is_fault(outcome) || replayed.change || (left_out && !job_.json))
    say(text_, describe(replayed, names_boards_ && !job_.dry_run, job_));
}

void ReplayOutput::add_stray_fault(const std::string& text) {
  ++faults_;
  ++stray_faults_;
  note(text);
  if (junit_) junit_->add_failure(text);
}

void ReplayOutput::note(const std::string& text) { say(job_.err, text); }

void ReplayOutput::say(std::FILE* to, const std::string& line) {
  if (progress_) progress_->make_room_for(to);
  if (std::fputs((line + "\n").c_str(), to) == EOF && to == job_.out) {
    throw UsageError("cannot write the results", "check where the output goes, and that it has space");
  }
}

void ReplayOutput::show_progress(std::uint64_t done, Duration elapsed) {
  if (progress_) progress_->show(done, faults_, elapsed);
}

void ReplayOutput::finish(Duration elapsed, const std::optional<std::string>& error) {
  progress_.reset();
  if (junit_) junit_->finish(elapsed, error);
  if (inputs_ > 0) say(text_, summary(elapsed));
  if (distiller_ && !error) distil();
  if (distiller_ && error) note("nothing was distilled, since the replay did not reach the end");
}

std::string ReplayOutput::summary(Duration elapsed) const {
  std::string text =
      count_of(inputs_, "input") + (job_.dry_run ? ", none sent" : " in " + format_duration(elapsed));
  const char* separator = ": ";
  for (const auto& [outcome, count] : outcomes_) {
    if (outcome == Outcome::pending) continue;
    text += fmt::format("{}{} {}", std::exchange(separator, ", "), format_count(count), name_of(outcome));
  }
  if (stray_faults_ > 0) text += "; also " + count_of(stray_faults_, "fault") + " noted above";
  if (job_.on_each_board && !job_.dry_run)
    text += "\n" + count_of(changes_, "difference") + " between the boards";
  if (!expectations_) return text;
  text += fmt::format("\nagainst {}: {} changed, {} the same", printable_name(job_.expect.native()),
                      format_count(changes_), format_count(expectations_->matched() - changes_));
  if (expectations_->new_inputs() > 0)
    text += fmt::format(", {} new", format_count(expectations_->new_inputs()));
  if (expectations_->unmatched() > 0)
    text += fmt::format(", {} not replayed", format_count(expectations_->unmatched()));
  return text;
}

void ReplayOutput::distil() {
  const std::vector<Sequence> chosen = distiller_->choose();
  write_distilled(job_.distil, chosen);
  say(text_,
      fmt::format("distilled to {} in {}, with all {}", count_of(chosen.size(), "entry", "entries"),
                  printable_name(job_.distil.native()), count_of(distiller_->behaviours(), "behaviour")));
}

}  // namespace feeler
