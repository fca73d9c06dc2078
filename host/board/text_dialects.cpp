// The settings of the console and exit-code dialects: [console] and [exit_code].
#include <fmt/core.h>

#include "host/board/guard.hpp"
#include "host/device/console/console.hpp"
#include "host/device/exit_code/exit_code.hpp"

namespace feeler {
namespace {

Patterns read_patterns(const Settings& table, const std::string& key) {
  Patterns patterns;
  read_each(table, key, [&](const std::string& text) { patterns.emplace_back(text); });
  return patterns;
}

std::optional<Pattern> read_pattern(const Settings& table, const std::string& key) {
  if (!table.text(key)) return std::nullopt;
  return read_patterns(table, key).front();
}

std::optional<Pattern> read_prompt(const Settings& table, const std::string& key) {
  auto prompt = read_pattern(table, key);
  if (prompt && prompt->find("")) {
    table.reject(key, "matches where there is no text at all",
                 "put a backslash before $, * or ?, in single quotes");
  }
  return prompt;
}

OffsetRule read_offset_rule(const Settings& table) {
  OffsetRule rule{.number = read_pattern(table, "offset"),
                  .first = static_cast<unsigned>(table.integer("offset_base", 0, 1000).value_or(0)),
                  .caret = table.boolean("caret").value_or(false)};
  if (rule.number && !rule.number->has_group()) {
    table.reject("offset", "has no group for the number",
                 R"(put brackets round it, as in 'at column (\d+)')");
  }
  return rule;
}

Bytes read_keys(const Settings& table, const std::string& key, const Bytes& otherwise) {
  const auto text = table.text(key);
  return text ? unescape(*text, table.where(key) + ": " + key) : otherwise;
}

void read_typing(const Settings& table, ConsoleConfig& config) {
  config.line_ending = read_keys(table, "line_ending", config.line_ending);
  if (config.line_ending.empty()) table.reject("line_ending", "is empty", R"(give "\r", "\n" or "\r\n")");
  config.interrupt = read_keys(table, "interrupt", config.interrupt);
  config.max_line = static_cast<std::size_t>(table.integer("max_line", 1, 65536).value_or(config.max_line));
  config.echo = table.boolean("echo");
  config.binary = table.boolean("binary").value_or(false);
  if (config.binary && !config.denied.empty()) {
    table.reject("binary", "would let backspace, tab or the history keys build a denied command",
                 "remove it, or the deny-list");
  }
  const auto typed = [&](const std::string& line) {
    if (config.allows(line)) return line;
    throw UsageError(fmt::format("the guard refuses {}", quote(line)),
                     "give one line of text that the deny-list allows");
  };
  if (!table.text("probe").value_or("").empty()) {
    read_each(table, "probe", [&](const std::string& line) { config.probe = typed(line); });
  }
  read_each(table, "setup", [&](const std::string& line) { config.setup.push_back(typed(line)); });
}

}  // namespace

DialectMaker read_console(BoardDraft& draft) {
  const Settings table = draft.root.table("console");
  ConsoleConfig config{.denied = draft.denied};
  // No terminal stands before a program's input to turn Enter into a newline, or Ctrl-C into a signal.
  if (draft.scheme.is_command) {
    config.line_ending = "\n";
    config.interrupt.clear();
  }
  read_typing(table, config);
  config.prompt = read_prompt(table, "prompt");
  config.continuation = read_prompt(table, "continuation");
  config.complete = read_patterns(table, "complete");
  config.incomplete = read_patterns(table, "incomplete");
  config.incorrect = read_patterns(table, "incorrect");
  config.blocked = read_patterns(table, "blocked");
  config.crash = read_patterns(table, "crash");
  config.banner = read_patterns(table, "banner");
  config.ignore = read_patterns(table, "ignore");
  config.offset = read_offset_rule(table);
  config.carries_values = draft.board.device.stateful == true;
  draft.board.log_addresses.is_console = true;
  if (config.prompt) {
    draft.board.log_addresses.ends_in_prompt = [prompt = config.prompt->at_end()](ByteView text) {
      return prompt.find(text).has_value();
    };
  }
  if (config.complete.empty() && config.incorrect.empty()) {
    config.incorrect.emplace_back(R"((?i)\b(error|unknown|invalid|unrecogni[sz]ed|not found|bad command)\b)");
  }

  draft.board.guard_lines.emplace_back(config.binary ? "allow: one line"
                                                     : "allow: one line of printable ASCII");
  draft.board.device.allows = [config](ByteView input) { return config.allows(input); };
  return [config](const DialectServices& services) { return make_console_dialect(services, config); };
}

DialectMaker read_exit_code(BoardDraft& draft) {
  if (!draft.scheme.is_command) {
    throw UsageError(
        fmt::format("the exit-code dialect runs a program, and {}: names none", draft.scheme.name),
        "write the board as exec:./program");
  }
  if (draft.tap.file) throw UsageError("the exit-code dialect has no link to record", "leave --record out");
  const Settings table = draft.root.table("exit_code");
  ExitCodeConfig config{.command = draft.emulator->expand(split_words(draft.address)),
                        .folder = draft.folder,
                        .offset = read_offset_rule(table)};
  std::map<int, Outcome> listed;
  for (const Outcome outcome :
       {Outcome::complete, Outcome::incomplete, Outcome::incorrect, Outcome::blocked, Outcome::crash}) {
    const std::string key(name_of(outcome));
    const auto statuses = table.integers(key, 0, 255);
    if (!statuses) continue;
    std::erase_if(config.outcomes, [&](const auto& usual) { return usual.second == outcome; });
    for (const std::int64_t status : *statuses) {
      if (listed.emplace(status, outcome).first->second == outcome) continue;
      table.reject(key, fmt::format("has the status {}, which has another meaning already", status),
                   "list it once");
    }
  }
  listed.merge(config.outcomes);
  config.outcomes = std::move(listed);

  draft.board.device.open_link = [command = config.command] { return make_program_link(command); };
  return [&clock = draft.clock, config](const DialectServices& services) {
    return make_exit_code_dialect(clock, services, config);
  };
}

}  // namespace feeler
