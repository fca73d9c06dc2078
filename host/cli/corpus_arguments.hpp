// The options that go with any path of inputs.
#pragma once

#include "command_line/command.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {

void add_corpus_options(Command& command, CorpusOptions& options);

/// The options as given, with the board's addresses where none were, and with notes going to stderr.
CorpusOptions corpus_options_for(const LogAddresses& board, CorpusOptions given);

}  // namespace feeler
