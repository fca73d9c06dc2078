#include "host/formats/corpus/log_file.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

constexpr std::uint64_t shown_warnings = 20;

}  // namespace

std::string LogFile::where(std::uint64_t place) const {
  return place == 0 ? shown_name() : printable_name(source(place));
}

void LogFile::note(const std::string& text) const { options_.note(shown_name() + ": " + text); }

void LogFile::warn(std::uint64_t place, const std::string& text) {
  if (++warnings_ <= shown_warnings) options_.note(where(place) + ": " + text);
}

void LogFile::broken(const std::string& cause) {
  if (!options_.skip_broken) refuse(cause, "mend the file, or pass over what is broken with --skip-broken");
  warn("left out: " + cause);
}

void LogFile::refuse(const std::string& cause, const std::string& remedy) const {
  throw UsageError(where(place_) + ": " + cause, remedy);
}

void LogFile::finish() {
  const std::uint64_t count = std::exchange(warnings_, 0);
  if (count > shown_warnings) note(count_of(count - shown_warnings, "more warning") + " not shown");
}

}  // namespace feeler
