#include "host/board/rack_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/printable.hpp"

namespace feeler {
namespace {

/// Gives the board its defaults and its variables. Returns its name.
std::string complete(Settings& board, const Settings& defaults, std::size_t number) {
  if (!board.has("name")) {
    const std::string stem = defaults.text("name").value_or("board");
    const bool varies = stem.find('{') != std::string::npos;
    board.set("name", varies ? stem : fmt::format("{}-{}", stem, number), board.where("name"));
  }
  board.inherit(defaults);
  const Settings variables = board.table("vars");
  for (const char* reserved : {"name", "tmp", "pty"}) {
    if (variables.has(reserved))
      variables.reject(reserved, "is set by feeler", "call the variable something else");
  }
  board.fill_in(variables);
  std::string name = *board.text("name");
  if (name.empty()) board.reject("name", "is empty", "give the board a name");
  Settings own(name);
  own.set("name", name, name);
  board.fill_in(own);
  return name;
}

/// A forgotten variable would otherwise switch the power of a port called "{port}".
void check_variables(const std::vector<Settings>& boards) {
  for (const Settings& board : boards) {
    for (const Settings& other : boards) {
      for (const std::string& key : other.table("vars").keys()) {
        if (!board.mentions("{" + key + "}")) continue;
        throw UsageError(
            fmt::format("{}: this board has no value for {{{}}}", board.where("board"), escape(key)),
            fmt::format("add vars.{} = ... to it", escape(key)));
      }
    }
  }
}

}  // namespace

std::vector<Board> read_rack(RealClock& clock, const std::string& path, Settings root,
                             const BoardOptions& options) {
  std::vector<Settings> tables = root.tables("board");
  if (tables.empty()) root.reject("board", "lists no board", "add a [[board]] table for each");
  root.remove("board");
  std::set<std::string> names;
  for (Settings& table : tables) {
    if (!names.insert(complete(table, root, names.size() + 1)).second) {
      table.reject("name", "is the name of an earlier board too", "give each board its own");
    }
  }
  check_variables(tables);

  std::vector<Board> boards;
  for (const Settings& table : tables) {
    Board& board = boards.emplace_back(read_board(clock, path, table, options));
    board.spec += "#" + board.device.name;
  }
  root.reject_unknown();
  return boards;
}

Board pick_board(const std::vector<Board>& rack, const std::string& path, const std::string& name) {
  std::vector<std::string> names;
  for (const Board& board : rack) {
    if (board.device.name == name) return board;
    names.push_back(board.device.name);
  }
  throw UsageError(fmt::format("{} has no board called {}", path, quote(name)), suggest(name, names));
}

std::vector<Board> load_rack(RealClock& clock, const std::vector<std::string>& specs,
                             const BoardOptions& options) {
  std::vector<Board> rack;
  std::set<std::string> names;
  for (const std::string& spec : specs) {
    for (Board& board : load_boards(clock, spec, options)) {
      const std::string stem = board.device.name;
      for (int copy = 2; !names.insert(board.device.name).second; ++copy)
        board.device.name = fmt::format("{}-{}", stem, copy);
      if (!rack.empty() && board.dialect.name != rack.front().dialect.name) {
        throw UsageError(
            fmt::format("{} speaks {}, and {} speaks {}", printable_name(rack.front().device.name),
                        rack.front().dialect.name, printable_name(board.device.name), board.dialect.name),
            "give each dialect a run of its own");
      }
      rack.push_back(std::move(board));
    }
  }
  return rack;
}

}  // namespace feeler
