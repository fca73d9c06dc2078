// The inputs that users bring, in any format, as one stream. `replay`, `minimize` and `fuzz -i` all
// read through this. docs/formats.md has the formats and their limits.
#pragma once

#include <functional>
#include <memory>

#include "base/files.hpp"
#include "base/printable.hpp"
#include "base/time.hpp"
#include "host/core/query.hpp"
#include "transports/can/frame.hpp"

namespace feeler {

/// One input, or a sequence that runs in order after one reset.
struct Entry {
  std::string source;              ///< "queue/id:000001", or "drive.asc:17". Escape it
  Case content;                    ///< one input, unless this is a sequence; never none
  std::vector<std::string> steps;  ///< for a sequence, the source of each input
  std::optional<Duration> time;    ///< in a bus log, since its first request

  bool is_sequence() const { return !steps.empty(); }
  const std::string& source_of(std::size_t index) const { return is_sequence() ? steps[index] : source; }
};

/// Which of a log's messages are requests to the board.
struct LogAddresses {
  std::optional<CanId> can_id;
  std::optional<std::uint8_t> isotp_address;  ///< the first byte of each frame, with extended addressing
  std::optional<std::string> channel;         ///< as the log names it; otherwise all
  std::optional<std::uint16_t> doip_target;
  std::function<bool(CanId)> takes_raw;          ///< the ids whose frames are sent as they are; null for none
  bool is_console = false;                       ///< a text file may then be a transcript
  std::function<bool(ByteView)> ends_in_prompt;  ///< null if the board file names no prompt
};

struct CorpusOptions {
  std::string format;  ///< one of corpus_formats(); empty to go by content
  LogAddresses addresses;
  bool skip_broken = false;  ///< a broken line or record gets a note instead of an error
  /// Whether the run that this one is compared with sent these bytes as one input.
  std::function<bool(ByteView)> was_sent_whole;
  /// Takes a line for stderr: how a path was read, and whatever was left out. Already escaped.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

/// The values of --format.
std::vector<std::string> corpus_formats();

/// A stream of entries. Its memory does not grow with their number.
class EntrySource {
 public:
  virtual ~EntrySource() = default;
  /// Nothing at the end. Throws UsageError, with the file, the line and the cause.
  virtual std::optional<Entry> next() = 0;
};

/// Reads files and folders in the order given. Throws at once for a path that does not exist.
std::unique_ptr<EntrySource> open_corpus(std::vector<Path> paths, CorpusOptions options = {});

}  // namespace feeler
