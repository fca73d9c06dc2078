#include "host/replay/junit.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {
namespace {

constexpr std::size_t named_bytes = 4096;

/// For an attribute or an element. XML cannot hold control characters at all, even as references.
std::string xml_text(std::string_view text) {
  std::string xml;
  for (const char c : printable_name(text)) {
    const bool special = c == '&' || c == '<' || c == '>' || c == '"';
    xml += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return xml;
}

std::string details_of(const Replayed& replayed) {
  const auto hex = [](ByteView bytes) {
    return to_hex(bytes.substr(0, named_bytes)) + (bytes.size() > named_bytes ? "..." : "");
  };
  std::string text =
      fmt::format("input: {}\nhex: {}\n", xml_text(quote(replayed.input, named_bytes)), hex(replayed.input));
  if (replayed.result.reply) text += fmt::format("reply: {}\n", hex(*replayed.result.reply));
  return text;
}

}  // namespace

JunitWriter::JunitWriter(Path path, std::string suite)
    : path_(std::move(path)),
      suite_(std::move(suite)),
      cases_(scratch_ / "cases", std::ios::in | std::ios::out | std::ios::trunc) {
  write_file(path_, "");
}

void JunitWriter::add(const Replayed& replayed) {
  const Outcome outcome = replayed.result.outcome;
  const auto& change = replayed.change;
  ++tests_;
  cases_ << fmt::format(R"(    <testcase classname="{}" name="{}")", xml_text(replayed.board),
                        xml_text(replayed.source));
  if (is_fault(outcome) || change) {
    ++failures_;
    std::string message = change.value_or("");
    if (is_fault(outcome)) {
      message =
          fmt::format("{}{}{}", name_of(outcome), replayed.blame ? ": " + replayed.blame->describe() : "",
                      change ? "; " + message : "");
    }
    cases_ << fmt::format("><failure type=\"{}\" message=\"{}\">{}</failure></testcase>\n",
                          is_fault(outcome) ? name_of(outcome) : "changed", xml_text(message),
                          details_of(replayed));
  } else if (!was_run(outcome)) {
    ++skipped_;
    cases_ << fmt::format("><skipped message=\"{}\"/></testcase>\n",
                          outcome == Outcome::pending ? "dry run" : name_of(outcome));
  } else {
    cases_ << "/>\n";
  }
}

void JunitWriter::add_failure(const std::string& message) {
  ++tests_;
  cases_ << fmt::format(
      "    <testcase classname=\"{}\" name=\"fault {}\"><failure message=\"{}\"/></testcase>\n",
      xml_text(suite_), ++failures_, xml_text(message));
}

void JunitWriter::finish(Duration elapsed, const std::optional<std::string>& error) {
  if (error) {
    ++tests_;
    cases_ << fmt::format(
        "    <testcase classname=\"{}\" name=\"the whole replay\"><error message=\"{}\"/></testcase>\n",
        xml_text(suite_), xml_text(*error));
  }
  cases_ << "  </testsuite>\n</testsuites>\n";
  cases_.seekg(0);
  const std::string totals = fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", tests_,
                                         failures_, error ? 1 : 0, to_seconds(elapsed));
  std::ofstream file(path_);
  file << fmt::format(
              "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"feeler replay\" {0}>\n  "
              "<testsuite name=\"{1}\" {0} skipped=\"{2}\">\n",
              totals, xml_text(suite_), skipped_)
       << cases_.rdbuf();
  // Copying from a buffer fails the stream only if nothing at all was copied.
  const bool whole = cases_.peek() == std::fstream::traits_type::eof() && !cases_.fail();
  if (!file.flush() || !whole) {
    throw UsageError("cannot write " + printable_name(path_.native()),
                     "free some space there and in the temporary folder");
  }
}

}  // namespace feeler
