#include "host/formats/corpus/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/detect.hpp"
#include "host/formats/corpus/folder.hpp"
#include "host/formats/corpus/hex_text.hpp"
#include "host/formats/corpus/inflate.hpp"
#include "host/formats/corpus/limits.hpp"
#include "host/formats/corpus/logs.hpp"
#include "host/formats/corpus/table.hpp"
#include "host/formats/corpus/transcript.hpp"
#include "host/formats/corpus/uart.hpp"

namespace feeler {
namespace {

struct FormatRow {
  std::string_view name;
  CorpusFormat format;
  std::string_view description;
  std::unique_ptr<LogReader> (*read_log)(ByteReader&, LogFile&) = nullptr;
  /// For a format that is not a log of a bus.
  std::unique_ptr<EntrySource> (*open)(ByteReader&, LogFile&) = nullptr;
};

constexpr std::array<FormatRow, 12> formats{{
    {"raw", CorpusFormat::raw, "one raw input"},
    {"hex", CorpusFormat::hex, "hex text, one input a line", nullptr, open_hex_text},
    {"candump", CorpusFormat::candump, "a candump log", read_candump},
    {"asc", CorpusFormat::asc, "a Vector ASC log", read_asc},
    {"blf", CorpusFormat::blf, "a Vector BLF log", read_blf},
    {"trc", CorpusFormat::trc, "a PCAN TRC log", read_trc},
    {"pcap", CorpusFormat::pcap, "a packet capture", read_pcap},
    {"pcapng", CorpusFormat::pcap, "a packet capture", read_pcap},
    {"csv", CorpusFormat::can_table, "a table of CAN frames", read_can_table},
    {"python-can", CorpusFormat::python_can, "a text log of python-can", read_python_can},
    {"uart", CorpusFormat::uart, "a logic analyser's UART export", nullptr, open_uart_export},
    {"transcript", CorpusFormat::transcript, "a console transcript", nullptr, open_transcript},
}};

/// In lower case, and without a ".gz" after it.
std::string extension_of(const Path& path) {
  const std::string extension = lower_case_of(path.extension().native());
  return extension == ".gz" && path.stem().has_extension() ? extension_of(path.stem()) : extension;
}

/// Whether the name says that the file is not one raw input.
bool is_named_as_log(const Path& path) {
  constexpr std::string_view extensions[] = {".asc",   ".blf",     ".trc", ".pcap", ".pcapng",
                                             ".hex",   ".candump", ".log", ".mf4",  ".mdf",
                                             ".kme50", ".kmf",     ".sal", ".sr",   ".logicdata"};
  return is_word(path.extension().native(), ".gz") || std::ranges::count(extensions, extension_of(path)) > 0;
}

/// The same, where the name could also be that of an input for a parser of text, but the board has none.
bool is_named_as_export(const Path& path, const LogAddresses& board) {
  const std::string extension = extension_of(path);
  return (extension == ".csv" || extension == ".tsv" || extension == ".txt") &&
         (board.can_id || board.doip_target || board.takes_raw || board.is_console);
}

class File final : public EntrySource {
 public:
  File(Path path, ByteReader stream, const CorpusOptions& options)
      : path_(std::move(path)), file_(path_, options), stream_(std::move(stream)) {
    if (options.format == "raw" || (options.format.empty() && is_fuzzer_file(path_))) return;
    if (looks_like_gzip(stream_.peek(3))) {
      unpacked_ =
          gunzip(stream_, file_.shown_name(), [this](const std::string& cause) { file_.broken(cause); });
    }
    const FormatRow& row = options.format.empty() ? detect() : named(options.format);
    if (row.format == CorpusFormat::raw) return;
    if (options.format.empty()) {
      file_.note(
          fmt::format("read as {}{}{}", row.description, unpacked_ ? ", gzipped" : "",
                      row.format == CorpusFormat::hex ? "; --format raw sends the file as it is" : ""));
    }
    ByteReader& content = unpacked_ ? *unpacked_ : stream_;
    reader_ = row.read_log != nullptr ? open_bus_log(row.read_log(content, file_), file_)
                                      : row.open(content, file_);
  }

  std::optional<Entry> next() override {
    if (reader_) return reader_->next();
    if (std::exchange(ended_, true)) return std::nullopt;
    const ByteView content = stream_.take(corpus_limits::input_bytes + 1);
    if (content.size() > corpus_limits::input_bytes) {
      file_.refuse(fmt::format("as one raw input, it is larger than the limit of {} bytes",
                               format_count(corpus_limits::input_bytes)),
                   "if it is a log, name its format with --format");
    }
    return Entry{.source = path_, .content = {{}, Input(content)}};
  }

 private:
  static const FormatRow& named(const std::string& name) {
    const auto* row = std::ranges::find(formats, name, &FormatRow::name);
    if (row == formats.end())
      throw UsageError("there is no format " + quote(name), suggest(name, corpus_formats()));
    return *row;
  }

  /// Unpacks a copy of a gzip file's start, so that the file can still be sent as it is.
  Bytes head() {
    if (!unpacked_) return Bytes(stream_.peek(corpus_limits::sample_bytes));
    ByteReader packed = ByteReader::of_bytes(stream_.peek(2 * corpus_limits::sample_bytes));
    return Bytes(
        gunzip(packed, file_.shown_name(), [](const std::string&) {}).peek(corpus_limits::sample_bytes));
  }

  /// The first release took these kinds of log for raw inputs, and the results that it saved must still pass.
  bool stays_raw_for_comparison(const Detection& detection) {
    const auto& was_sent_whole = file_.options().was_sent_whole;
    const bool was_taken_as_raw =
        !detection.unreadable.empty() || detection.format >= CorpusFormat::can_table;
    if (!was_taken_as_raw || !was_sent_whole || !was_sent_whole(stream_.peek(corpus_limits::input_bytes + 1)))
      return false;
    file_.note(
        "warning: it looks like a log, but --expect has it as one raw input, so none of its requests is "
        "replayed; save the results again, or say --format raw");
    return true;
  }

  const FormatRow& detect() {
    const Bytes start = head();
    if (start.empty() && is_named_as_log(path_))
      file_.refuse("the file is empty or damaged", "export or copy it again");
    const bool is_blank = first_lines(start).empty();
    const Detection detection =
        is_blank && is_named_as_export(path_, file_.options().addresses)
            ? Detection{.unreadable = "the file is empty", .remedy = "export or copy it again"}
            : detect_format(start, extension_of(path_));
    const bool is_hex = detection.format == CorpusFormat::hex;
    if ((is_hex || detection.format == CorpusFormat::raw) &&
        looks_like_transcript(start, file_.options().addresses, is_hex))
      return named("transcript");
    if (stays_raw_for_comparison(detection)) return named("raw");
    if (!detection.unreadable.empty()) {
      file_.refuse(std::string(detection.unreadable),
                   fmt::format("{}, or send the file as it is with --format raw", detection.remedy));
    }
    if (detection.format == CorpusFormat::raw && is_named_as_log(path_)) {
      file_.refuse(fmt::format("its {}content is not a log or hex text that feeler knows",
                               unpacked_ ? "unpacked " : ""),
                   "name its format with --format, where raw sends the file as it is");
    }
    if (detection.format == CorpusFormat::raw) {
      file_.note(std::string("read as one raw input") + (start.empty() ? ", which is empty" : "") +
                 (detection.could_be_hex ? "; if it is hex text, say --format hex" : ""));
    }
    return *std::ranges::find(formats, detection.format, &FormatRow::format);
  }

  Path path_;
  LogFile file_;
  ByteReader stream_;
  std::optional<ByteReader> unpacked_;
  std::unique_ptr<EntrySource> reader_;  ///< none for a raw input
  bool ended_ = false;
};

}  // namespace

std::vector<std::string> corpus_formats() {
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const FormatRow& row : formats) names.emplace_back(row.name);
  return names;
}

std::unique_ptr<EntrySource> open_file(const Path& path, ByteReader stream, const CorpusOptions& options) {
  return std::make_unique<File>(path, std::move(stream), options);
}

}  // namespace feeler
