#include "host/cli/ecu_seeds.hpp"

#include <fmt/core.h>

#include "host/cli/corpus_arguments.hpp"
#include "host/core/diagnostic_text.hpp"
#include "host/device/guard/given_steps.hpp"
#include "host/search/transfer/recordings.hpp"

namespace feeler {
namespace {

/// The seeds are read once here and once by the campaign, which a pipe does not allow.
std::vector<Path> files_among(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!std::filesystem::is_other(path, ignored)) {
      files.emplace_back(path);
    } else {
      fmt::print(stderr, "{} can be read only once, so its unlock steps and downloads are not used\n",
                 printable_name(path));
    }
  }
  return files;
}

void tell_what_is_left_out(Protocol protocol, const Recordings& recordings) {
  for (const Bytes& start : recordings.left_out()) {
    fmt::print(stderr, "the guard refuses {}, so it is left out of the recorded sequences; {}\n",
               describe_request(protocol, start),
               byte_at(start, 0) == sid::security_access
                   ? "name a key program under [security]"
                   : R"(if they need it, name it in "allow" or "setup_only" under [guard])");
  }
  if (recordings.surplus() > 0) {
    fmt::print(stderr,
               "{} left out, since a campaign takes only so many; give those in a campaign of their own\n",
               count_of(recordings.surplus(), "later recorded sequence is", "later recorded sequences are"));
  }
}

}  // namespace

void read_ecu_seeds(FuzzRun& run, const std::vector<std::string>& paths, const CorpusOptions& options) {
  Board& board = run.boards.front();
  const WearGuard& wear = board.device.wear;
  if (!wear.allows_step) return;
  CorpusOptions quiet = corpus_options_for(board.log_addresses, options);
  quiet.note = [](const std::string&) {};
  GivenSteps given(wear);
  Recordings recordings(wear.protocol, [&](ByteView step) {
    return board.device.allows(step) || wear.allows_step(step, true);
  });
  const auto corpus = open_corpus(files_among(paths), quiet);
  while (const auto entry = corpus->next()) {
    const std::string recording = recording_of(entry->source);
    given.add(recording, entry->content.messages());
    recordings.add(recording, entry->content.messages());
  }
  run.options.search.recordings = recordings.finish();
  tell_what_is_left_out(wear.protocol, recordings);
  for (const Sequence& sequence : run.options.search.recordings)
    board.guard_lines.push_back("from the seeds: " + describe_steps(sequence));
}

}  // namespace feeler
