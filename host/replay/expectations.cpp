#include "host/replay/expectations.hpp"

#include <fmt/core.h>

#include <array>

#include "base/error.hpp"
#include "host/formats/corpus/lines.hpp"
#include "host/replay/json_lines.hpp"

namespace feeler {
namespace {

/// Room for the longest input as hex, and its reply.
constexpr std::size_t longest_line = 4 * corpus_limits::input_bytes;

std::string shown_reply(const std::optional<Bytes>& reply) {
  constexpr std::size_t limit = 32;
  if (!reply) return "none";
  return reply->empty() ? "empty"
                        : to_hex(reply->substr(0, limit), " ") + (reply->size() > limit ? " ..." : "");
}

std::optional<std::string> difference(const Recorded& before, const Result& now, Compared compared) {
  std::string text;
  const auto add = [&](const char* what, const std::string& was, std::string_view is) {
    text += fmt::format("{}{} was {}, is {}", text.empty() ? "" : "; ", what, was, is);
  };
  const bool same_outcome = before.outcome == name_of(now.outcome);
  if (!same_outcome) add("outcome", *before.outcome, name_of(now.outcome));
  if (compared >= Compared::reply && before.reply != now.reply)
    add("reply", shown_reply(before.reply), shown_reply(now.reply));
  // The detail code stands for a reply that the host does not see. Not every dialect has one.
  const bool has_details = before.detail && now.detail && !before.reply && !now.reply;
  if (compared >= Compared::reply && has_details && before.detail != now.detail) {
    add("detail", std::to_string(*before.detail), std::to_string(*now.detail));
  }
  if (compared == Compared::all && same_outcome && before.offset != now.offset) {
    const auto number = [](auto offset) { return offset ? std::to_string(*offset) : "none"; };
    add("offset", number(before.offset), number(now.offset));
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

constexpr std::int64_t none = -1;

std::int64_t stored(std::optional<std::int64_t> number) { return number.value_or(none); }

/// 128 bits, so that no two inputs share one.
std::array<std::int64_t, 2> key_of(ByteView input) {
  return {static_cast<std::int64_t>(stable_hash(input, 1)),
          static_cast<std::int64_t>(std::hash<ByteView>{}(input))};
}

}  // namespace

Expectations::Expectations(ByteReader content, const std::string& name, Compared compared,
                           const CorpusOptions& options)
    : database_(scratch_ / "expected.db", Database::Access::write), compared_(compared) {
  // Each input has a queue of lines. A line's turn starts as its number, and grows each time it is met.
  database_.script(
      "PRAGMA cache_size = -32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
      "CREATE TABLE lines(a, b, turn, outcome, place, detail, has_reply, reply, PRIMARY KEY(a, b, turn)) "
      "WITHOUT ROWID");
  LogFile file(name, options);
  LineReader lines(content, file, [](std::string_view line) { return line.starts_with('{'); }, longest_line);
  while (const auto line = lines.next()) {
    try {
      const Recorded recorded = from_json_line(*line);
      if (!recorded.outcome) continue;
      const auto [a, b] = key_of(recorded.input);
      database_.run("INSERT INTO lines VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                    {a, b, ++lines_, *recorded.outcome, stored(recorded.offset), stored(recorded.detail),
                     recorded.reply ? 1 : 0, recorded.reply.value_or("")});
    } catch (const BrokenRecord& error) {
      file.refuse(error.cause, "--expect takes what `feeler replay --json` printed");
    }
  }
  if (lines_ == 0) {
    throw UsageError(file.shown_name() + " holds no result to compare with",
                     "give the output of an earlier `feeler replay --json`, not of a dry run or of this one");
  }
  unmatched_ = lines_;
}

bool Expectations::has(ByteView input) {
  const auto [a, b] = key_of(input);
  bool found = false;
  database_.run("SELECT 1 FROM lines WHERE a = ? AND b = ? LIMIT 1", {a, b},
                [&](const Database::Row&) { found = true; });
  return found;
}

std::optional<std::string> Expectations::compare(const Replayed& replayed) {
  const auto [a, b] = key_of(replayed.input);
  std::int64_t turn = 0;
  Recorded before;
  database_.run(
      "SELECT turn, outcome, place, detail, has_reply, reply FROM lines WHERE a = ? AND b = ? ORDER BY turn "
      "LIMIT 1",
      {a, b}, [&](const Database::Row& row) {
        turn = row.integer(0);
        before.outcome = row.bytes(1);
        if (row.integer(2) != none) before.offset = row.integer(2);
        if (row.integer(3) != none) before.detail = row.integer(3);
        if (row.integer(4) != 0) before.reply = row.bytes(5);
      });
  ++(before.outcome ? matched_ : new_inputs_);
  if (!before.outcome) return std::nullopt;
  if (turn <= lines_) --unmatched_;
  database_.run("UPDATE lines SET turn = turn + ? WHERE a = ? AND b = ? AND turn = ?", {lines_, a, b, turn});
  return difference(before, replayed.result, compared_);
}

}  // namespace feeler
