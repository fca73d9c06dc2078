#include "host/board/board.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/url.hpp"
#include "host/board/bus_links.hpp"
#include "host/board/guard.hpp"
#include "host/board/lease.hpp"
#include "host/board/rack_file.hpp"
#include "host/formats/framing_settings.hpp"
#include "host/formats/text.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t board_file_version = 1;

template <class Row>
std::vector<std::string> names_of(const std::vector<Row>& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.push_back(row.name);
  return names;
}

bool is_url(const std::string& spec) {
  std::error_code ignored;
  const std::size_t colon = spec.find(':');
  return colon != std::string::npos && spec.find('/') > colon && !fs::is_regular_file(spec, ignored);
}

Settings read_board_file(const std::string& path) {
  std::error_code ignored;
  if (path.starts_with("/dev/tty") || path.starts_with("/dev/serial") ||
      fs::is_character_file(path, ignored)) {
    throw UsageError(fmt::format("{} is a port, not a board file", path),
                     fmt::format("write serial:{}", path));
  }
  if (!fs::exists(path, ignored)) {
    throw UsageError(
        fmt::format("the board file {} does not exist", path),
        "give a file such as `feeler init` writes, or a URL such as serial:/dev/ttyUSB0?baud=115200");
  }
  Settings root = Settings::from_toml(read_text_file(path), path);
  if (const auto version = root.integer("version", 1, INT32_MAX); version > board_file_version) {
    root.reject("version",
                fmt::format("is {}, and this feeler reads version {}", *version, board_file_version),
                "install a newer feeler");
  }
  return root;
}

/// Splits the URL into the draft, and returns its scheme.
const Scheme& take_url(BoardDraft& draft) {
  const auto url = draft.link.text("url");
  if (!url) {
    // A mistyped [link] or url is the likelier cause.
    for (const std::string& key : draft.root.keys()) {
      if (key != "link" && suggest(key, {"link"}).starts_with("did")) {
        draft.root.reject(key, "is not a known table", suggest(key, {"link"}));
      }
    }
    draft.link.reject("url", "is missing", R"(add url = "serial:/dev/ttyUSB0" under [link])");
  }
  const std::string where = draft.link.where("url");
  const std::string name = Url::parse(*url).scheme;
  const auto scheme = std::ranges::find(schemes(), name, &Scheme::name);
  if (scheme == schemes().end() || name == *url) {
    throw UsageError(fmt::format("{}: unknown kind of link {}", where, quote(name)),
                     url->starts_with('/') ? "write serial:" + *url : suggest(name, names_of(schemes())));
  }

  // A command may hold question marks of its own.
  const Url parts = Url::parse(*url, !scheme->is_command);
  draft.address = parts.address;
  if (draft.address.empty()) {
    throw UsageError(fmt::format("{}: the URL has nothing after \"{}:\"", where, name),
                     "add the port, address or command");
  }
  for (const auto& [key, value] : parts.options) draft.link.set(key, value.value_or("true"), where);
  return *scheme;
}

const DialectKind& choose_dialect(BoardDraft& draft, const Scheme& scheme, const BoardOptions& options) {
  const auto names = dialect_names();
  // Either place is natural for it.
  auto written = draft.link.choice("dialect", names);
  if (const auto at_top = draft.root.choice("dialect", names)) written = at_top;
  const std::string name = !options.dialect.empty() ? options.dialect
                           : written                ? names[*written]
                                                    : scheme.default_dialect;
  const auto dialect = std::ranges::find(dialects(), name, &DialectKind::name);
  if (dialect == dialects().end()) {
    throw UsageError(
        fmt::format("{}: has no default dialect, since a real ECU would take the shim's frames for "
                    "diagnostic requests",
                    scheme.name),
        "add --dialect uds, --dialect kwp or --dialect shim");
  }
  return *dialect;
}

void read_timing(BoardDraft& draft, const BoardOptions& options) {
  const Settings timing = draft.root.table("timing");
  DeviceConfig& device = draft.board.device;
  device.timeout = timing.duration("timeout");
  if (options.timeout) device.timeout = options.timeout;
  device.settle = timing.duration("settle").value_or(device.settle);
}

/// After [reset] and [power].
void check_stateful(const BoardDraft& draft) {
  const DeviceConfig& device = draft.board.device;
  const std::string& dialect = draft.board.dialect.name;
  if (device.stateful != true) return;
  if (dialect == "exit-code") {
    draft.root.reject("stateful",
                      "cannot be true, since the exit-code dialect starts the program anew for each input",
                      "use `feeler serve --stateful`, or the console dialect");
  }
  if (device.carries_state && !device.reset && (!device.power_cycle || device.resets_itself)) {
    draft.root.reject("stateful", "needs a way back to the console's first state", "add a [reset] table");
  }
}

}  // namespace

std::vector<std::string> dialect_names() { return names_of(dialects()); }

Settings read_settings(const std::string& spec) {
  if (!is_url(spec)) return read_board_file(spec);
  Settings root(spec);
  root.table("link").set("url", spec, spec);
  return root;
}

std::function<std::string()> BoardDraft::late_path() const {
  return [emulator = emulator, folder = folder, address = address] {
    return (folder / emulator->expand(address)).string();
  };
}

void add_served_target(BoardDraft& draft, const CommandLine& command) {
  if (command.size() < 3 || Path(command[0]).filename() != "feeler" || command[1] != "serve") return;
  for (const std::string& word : std::span(command).subspan(2)) {
    std::error_code ignored;
    // The demo's target is part of the program.
    const Path file = draft.folder / (word == "demo" ? command[0] : word);
    if (fs::is_regular_file(file, ignored)) return draft.board.elf.push_back(fs::absolute(file));
  }
}

Board read_board(RealClock& clock, const std::string& spec, const Settings& root,
                 const BoardOptions& options) {
  const bool url = is_url(spec);
  BoardDraft draft{.clock = clock, .root = root, .link = root.table("link")};
  Board& board = draft.board;
  board.spec = url ? spec : fs::absolute(spec).lexically_normal().string();
  if (url) draft.link.set("url", spec, spec);
  if (!url) draft.folder = Path(board.spec).parent_path();
  board.device.name = root.text("name").value_or(spec);
  for (const auto& image : root.texts("elf").value_or(std::vector<std::string>{})) {
    board.elf.push_back(draft.folder / image);
  }
  if (!options.dialect.empty()) board.flags = {"--dialect", options.dialect};
  if (options.timeout) board.flags.push_back(fmt::format("--timeout={}s", to_seconds(*options.timeout)));

  const CommandLine emulator = root.table("emulator").command("command").value_or(CommandLine{});
  draft.emulator = std::make_shared<Emulator>(clock, emulator, draft.folder);
  draft.tap = {options.recording, board.device.name};
  add_served_target(draft, emulator);
  read_timing(draft, options);
  draft.scheme = take_url(draft);
  if (options.needs_no_address)
    draft.link.set("dialect", draft.link.is_word("bus", "kline") ? "kwp" : "uds", spec);
  board.dialect = choose_dialect(draft, draft.scheme, options);
  if (options.needs_no_address || board.dialect.name == "can") suppose_addresses(draft);
  read_guard(draft);
  const LinkOpener open = draft.scheme.read(draft);
  board.device.take_lease = [lease = read_lease(draft)] { lease->take(); };
  board.device.open_link = [emulator = draft.emulator, tap = draft.tap, open] {
    return tap.if_stream(emulator->open_when_ready(open));
  };
  board.device.find_cause = [emulator = draft.emulator] { emulator->check_alive(2s); };
  board.device.stateful = root.boolean("stateful");
  board.device.carries_state = board.dialect.carries_state;
  board.device.make_dialect = board.dialect.read(draft);
  read_reset(draft);
  board.device.framing = read_framing(root);
  read_recovery(draft);
  check_stateful(draft);
  board.device.firmware = root.text("firmware");
  root.reject_unknown();
  return std::move(board);
}

std::vector<Board> load_boards(RealClock& clock, const std::string& spec, const BoardOptions& options) {
  if (is_url(spec)) return {read_board(clock, spec, Settings(spec), options)};
  std::error_code ignored;
  const std::size_t mark = spec.find('#', spec.rfind(".toml#") + 1);
  const bool picks = mark != std::string::npos && !fs::exists(spec, ignored);
  const std::string path = picks ? spec.substr(0, mark) : spec;
  const Settings root = read_board_file(path);
  if (!root.has("board") && !picks) return {read_board(clock, path, root, options)};
  std::vector<Board> rack = read_rack(clock, path, root, options);
  if (!picks) return rack;
  return {pick_board(rack, path, spec.substr(mark + 1))};
}

Board load_board(RealClock& clock, const std::string& spec, const BoardOptions& options) {
  std::vector<Board> boards = load_boards(clock, spec, options);
  if (boards.size() == 1) return std::move(boards.front());
  throw UsageError(fmt::format("{} is a rack of {} boards, and this command takes one", spec, boards.size()),
                   "name it, as in " + shell_join({spec + "#" + boards.front().device.name}));
}

}  // namespace feeler
