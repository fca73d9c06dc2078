#include "host/formats/corpus/file.hpp"

#include <utility>

#include "host/formats/corpus/limits.hpp"

namespace feeler {
namespace {

class OneEntry final : public EntrySource {
 public:
  explicit OneEntry(Entry entry) : entry_(std::move(entry)) {}
  std::optional<Entry> next() override { return std::exchange(entry_, std::nullopt); }

 private:
  std::optional<Entry> entry_;
};

}  // namespace

std::vector<std::string> corpus_formats() { return {"raw"}; }

std::unique_ptr<EntrySource> open_file(const Path& path, const CorpusOptions& /*options*/) {
  return std::make_unique<OneEntry>(
      Entry{.source = path, .inputs = {read_file(path, corpus_limits::input_bytes)}});
}

}  // namespace feeler
