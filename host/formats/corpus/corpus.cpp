#include "host/formats/corpus/corpus.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "host/formats/corpus/file.hpp"
#include "host/formats/corpus/folder.hpp"

namespace feeler {
namespace {

class Corpus final : public EntrySource {
 public:
  Corpus(std::vector<Path> paths, CorpusOptions options)
      : paths_(std::move(paths)), options_(std::move(options)) {
    for (const Path& path : paths_) check(path);
  }

  std::optional<Entry> next() override {
    for (;;) {
      if (auto entry = current_ ? current_->next() : std::nullopt) return entry;
      current_.reset();
      if (opened_ == paths_.size()) return std::nullopt;
      const Path& given = paths_[opened_++];
      const Path path = sequence_in_place_of(given).value_or(given);
      current_ = std::filesystem::is_directory(path) ? open_folder(path, options_)
                                                     : open_file(path, ByteReader::of_file(path), options_);
    }
  }

 private:
  void check(const Path& path) const {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    const std::string name = printable_name(path.native());
    if (error) throw UsageError(fmt::format("cannot read {}: {}", name, error.message()), "check the path");
    if (is_directory(status) && !options_.format.empty() && options_.format != "raw") {
      throw UsageError(fmt::format("{} is a folder, and the files in a folder are always raw inputs", name),
                       fmt::format("to read them as {}, name them one by one", options_.format));
    }
  }

  std::vector<Path> paths_;
  CorpusOptions options_;
  std::size_t opened_ = 0;
  std::unique_ptr<EntrySource> current_;
};

}  // namespace

std::unique_ptr<EntrySource> open_corpus(std::vector<Path> paths, CorpusOptions options) {
  return std::make_unique<Corpus>(std::move(paths), std::move(options));
}

}  // namespace feeler
