#include "host/cli/ecu_seeds.hpp"

#include <fmt/core.h>

#include "host/cli/corpus_arguments.hpp"
#include "host/device/guard/given_steps.hpp"

namespace feeler {

void read_ecu_seeds(FuzzRun& run, const std::vector<std::string>& paths, const CorpusOptions& options) {
  const Board& board = run.boards.front();
  if (!board.device.wear.allows_step) return;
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
  CorpusOptions quiet = corpus_options_for(board.log_addresses, options);
  quiet.note = [](const std::string&) {};
  GivenSteps given(board.device.wear);
  const auto corpus = open_corpus(files, quiet);
  while (const auto entry = corpus->next()) given.add(recording_of(entry->source), entry->content.messages());
}

}  // namespace feeler
