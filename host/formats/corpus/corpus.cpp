#include "host/formats/corpus/corpus.hpp"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>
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
      const Path& path = paths_[opened_++];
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

std::string printable_name(std::string_view name) {
  namespace utf = boost::locale::utf;
  std::string text;
  while (!name.empty()) {
    auto end = name.begin();
    const utf::code_point point = utf::utf_traits<char>::decode(end, name.end());
    const bool reorders_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    const bool plain =
        point >= 0xa0 && utf::is_valid_codepoint(point) && !reorders_text && (point & 0xfffe) != 0xfffe;
    const std::size_t size = plain ? end - name.begin() : 1;
    text += plain ? std::string(name.substr(0, size)) : escape(name.substr(0, size));
    name.remove_prefix(size);
  }
  return text;
}

}  // namespace feeler
