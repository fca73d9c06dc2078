// A thin layer over SQLite. Every failure throws UsageError.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace feeler {

class Database {
 public:
  enum class Access { read, write };
  /// Bytes are bound as blobs.
  using Value = std::variant<std::int64_t, ByteView>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::int64_t integer(int column) const;
    std::uint64_t count(int column) const { return static_cast<std::uint64_t>(integer(column)); }
    Bytes bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  Database(const Path& path, Access access);

  /// Runs statements that take no values.
  void script(const char* sql);
  void run(const char* sql, const std::vector<Value>& values = {},
           const std::function<void(const Row&)>& each_row = {}) const;
  /// The first column of the first row; 0 if there is none.
  std::int64_t integer(const char* sql, const std::vector<Value>& values = {}) const;

  /// Whether its file has been deleted, renamed or replaced since it was opened.
  bool has_moved() const;

  /// All of `body`'s changes are kept, or none.
  void transaction(const std::function<void()>& body);

 private:
  [[noreturn]] void fail() const;

  Path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace feeler
