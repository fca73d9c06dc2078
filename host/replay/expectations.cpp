#include "host/replay/expectations.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <array>
#include <utility>

#include "base/error.hpp"
#include "host/formats/corpus/lines.hpp"
#include "host/replay/json_lines.hpp"

namespace feeler {
namespace {

/// Room for the longest input as hex, and its reply.
constexpr std::size_t longest_line = 4 * corpus_limits::input_bytes;

std::string shown(const std::optional<Bytes>& reply) {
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
    add("reply", shown(before.reply), shown(now.reply));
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

/// 128 bits, so that no two inputs share one.
std::array<std::int64_t, 2> key_of(const Input& input) {
  return {static_cast<std::int64_t>(stable_hash(input, 1)),
          static_cast<std::int64_t>(std::hash<Input>{}(input))};
}

}  // namespace

/// A queue of lines for each input, in a temporary database that spills to the disk.
class Expectations::Table {
 public:
  struct Row {
    std::int64_t turn;  ///< the line's number at first; it grows each time the line is met
    Recorded recorded;
  };

  Table() {
    sqlite3* database = nullptr;
    const int status = sqlite3_open("", &database);
    database_.reset(database);
    check(status);
    check(sqlite3_exec(database,
                       "PRAGMA cache_size = -32768; PRAGMA journal_mode = OFF; BEGIN;"
                       "CREATE TABLE lines(a, b, turn, outcome, place, detail, reply, PRIMARY KEY(a, b, "
                       "turn)) WITHOUT ROWID",
                       nullptr, nullptr, nullptr));
    insert_ = prepare("INSERT INTO lines VALUES(?, ?, ?, ?, ?, ?, ?)");
    first_ = prepare(
        "SELECT turn, outcome, place, detail, reply FROM lines WHERE a = ? AND b = ? ORDER BY turn LIMIT 1");
    move_ = prepare("UPDATE lines SET turn = ?4 WHERE a = ?1 AND b = ?2 AND turn = ?3");
  }

  void insert(const Recorded& line, std::int64_t turn) {
    sqlite3_stmt* insert = start(insert_, line.input);
    sqlite3_bind_int64(insert, 3, turn);
    sqlite3_bind_text(insert, 4, line.outcome->c_str(), -1, SQLITE_STATIC);
    if (line.offset) sqlite3_bind_int64(insert, 5, *line.offset);
    if (line.detail) sqlite3_bind_int64(insert, 6, *line.detail);
    if (line.reply) sqlite3_bind_blob64(insert, 7, line.reply->data(), line.reply->size(), SQLITE_STATIC);
    check(sqlite3_step(insert));
  }

  /// Takes the line at the front of the input's queue, and moves it back by `round`.
  std::optional<Row> rotate(const Input& input, std::int64_t round) {
    sqlite3_stmt* first = start(first_, input);
    if (check(sqlite3_step(first)) != SQLITE_ROW) return std::nullopt;
    const auto has = [&](int column) { return sqlite3_column_type(first, column) != SQLITE_NULL; };
    const auto bytes = [&](int column) {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(first, column));
      return data == nullptr ? Bytes() : Bytes(data, sqlite3_column_bytes(first, column));
    };
    Row row{.turn = sqlite3_column_int64(first, 0), .recorded = {.outcome = bytes(1)}};
    if (has(2)) row.recorded.offset = sqlite3_column_int64(first, 2);
    if (has(3)) row.recorded.detail = sqlite3_column_int64(first, 3);
    if (has(4)) row.recorded.reply = bytes(4);
    sqlite3_reset(first);

    sqlite3_stmt* move = start(move_, input);
    sqlite3_bind_int64(move, 3, row.turn);
    sqlite3_bind_int64(move, 4, row.turn + round);
    check(sqlite3_step(move));
    return row;
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  static int check(int status) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    throw UsageError(
        fmt::format("cannot keep the lines of --expect in a temporary file: {}", sqlite3_errstr(status)),
        "free some space, or set TMPDIR to a folder that has it");
  }

  Statement prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  /// Binds the input's key as the first two values.
  static sqlite3_stmt* start(const Statement& statement, const Input& input) {
    sqlite3_reset(statement.get());
    sqlite3_clear_bindings(statement.get());
    const auto [a, b] = key_of(input);
    sqlite3_bind_int64(statement.get(), 1, a);
    sqlite3_bind_int64(statement.get(), 2, b);
    return statement.get();
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  Statement insert_{nullptr, sqlite3_finalize}, first_{nullptr, sqlite3_finalize},
      move_{nullptr, sqlite3_finalize};
};

Expectations::Expectations(ByteReader content, const std::string& name, Compared compared,
                           const CorpusOptions& options)
    : table_(std::make_unique<Table>()), compared_(compared) {
  LogFile file(name, options);
  LineReader lines(content, file, [](std::string_view line) { return line.starts_with('{'); }, longest_line);
  while (const auto line = lines.next()) {
    try {
      const Recorded recorded = from_json_line(*line);
      if (recorded.outcome) table_->insert(recorded, static_cast<std::int64_t>(++lines_));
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

Expectations::~Expectations() = default;

std::optional<std::string> Expectations::compare(const Replayed& replayed) {
  const auto row = table_->rotate(replayed.input, static_cast<std::int64_t>(lines_));
  ++(row ? matched_ : new_inputs_);
  if (!row) return std::nullopt;
  if (std::cmp_less_equal(row->turn, lines_)) --unmatched_;
  return difference(row->recorded, replayed.result, compared_);
}

}  // namespace feeler
