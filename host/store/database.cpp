#include "host/store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace feeler {
namespace {

std::string uri_of(const Path& path, Database::Access access) {
  const Path whole = std::filesystem::absolute(path);
  std::string uri = "file:";
  for (const char c : whole.native()) uri += "%" + to_hex(one_byte(c));
  // Even a reader creates the write-ahead log's files. Where it cannot, and there is no log, no
  // campaign is running, and the database is all that there is to read.
  const bool at_rest = access == Database::Access::read && ::access(whole.parent_path().c_str(), W_OK) != 0 &&
                       ::access((whole.native() + "-wal").c_str(), F_OK) != 0;
  return at_rest ? uri + "?immutable=1" : uri;
}

}  // namespace

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

Bytes Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? Bytes()
                         : Bytes(data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
}

Database::Database(const Path& path, Access access) : path_(path), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  const int flags =
      access == Access::write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  const int result = sqlite3_open_v2(uri_of(path, access).c_str(), &handle, flags | SQLITE_OPEN_URI, nullptr);
  handle_.reset(handle);
  if (result != SQLITE_OK) fail();
  sqlite3_busy_timeout(handle, 10'000);
}

void Database::script(const char* sql) {
  if (sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::run(const char* sql, const std::vector<Value>& values,
                   const std::function<void(const Row&)>& each_row) const {
  sqlite3_stmt* raw = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql, -1, &raw, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(raw, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) {
    const auto* bytes = std::get_if<ByteView>(&value);
    const int bound = bytes == nullptr ? sqlite3_bind_int64(raw, ++index, std::get<std::int64_t>(value))
                      : bytes->empty()
                          ? sqlite3_bind_zeroblob(raw, ++index, 0)
                          : sqlite3_bind_blob64(raw, ++index, bytes->data(), bytes->size(), nullptr);
    if (bound != SQLITE_OK) fail();
  }
  for (int step = 0; (step = sqlite3_step(raw)) != SQLITE_DONE;) {
    if (step != SQLITE_ROW) fail();
    if (each_row) each_row(Row(raw));
  }
}

std::int64_t Database::integer(const char* sql, const std::vector<Value>& values) const {
  std::optional<std::int64_t> first;
  run(sql, values, [&](const Row& row) { first = first.value_or(row.integer(0)); });
  return first.value_or(0);
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::transaction(const std::function<void()>& body) {
  script("BEGIN IMMEDIATE");
  try {
    body();
    script("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::fail() const {
  const int code = sqlite3_errcode(handle_.get());
  // SQLite's own words for these are "disk I/O error" and "unable to open database file".
  for (const int cause : {sqlite3_system_errno(handle_.get()), errno}) {
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && is_limit(cause)) {
      throw UsageError(fmt::format("{}: {}", path_.string(), std::strerror(cause)), "what was saved is safe");
    }
  }
  const char* remedy = code == SQLITE_FULL || code == SQLITE_IOERR
                           ? "free some disk space and run the same command again: what was saved is safe"
                       : code == SQLITE_NOTADB || code == SQLITE_CORRUPT
                           ? "start a new campaign with -i on this one's queue/, which holds its inputs"
                           : "check the folder's permissions";
  throw UsageError(fmt::format("{}: {}", path_.string(), sqlite3_errmsg(handle_.get())), remedy);
}

}  // namespace feeler
