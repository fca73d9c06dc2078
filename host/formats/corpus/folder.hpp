// Folders of raw inputs: plain ones, libFuzzer's, AFL++'s output, and feeler's own campaigns.
#pragma once

#include "host/formats/corpus/corpus.hpp"

namespace feeler {

/// `options` must outlive the result.
std::unique_ptr<EntrySource> open_folder(const Path& folder, const CorpusOptions& options);

/// Whether a fuzzer wrote this file, going by its name and its folder's. If so it is raw bytes,
/// whatever they look like.
bool is_fuzzer_file(const Path& file);

/// The folder in a campaign's sequences/ that holds this file of its queue/ with its set-up, if it has one.
std::optional<Path> sequence_in_place_of(const Path& file);

}  // namespace feeler
