// The settings of the uds and kwp dialects: [diagnostics], [security], and the allow-list in [guard].
#include <fmt/core.h>

#include <cctype>

#include "host/board/guard.hpp"
#include "host/board/injections.hpp"
#include "host/core/diagnostic_text.hpp"
#include "host/device/diagnostic/diagnostic.hpp"
#include "transports/process.hpp"

namespace feeler {
namespace {

constexpr Duration usual_key_timeout = 30s;

Bytes parse_request(AllowList& allowed, std::string_view text) {
  const auto request = from_hex(text);
  if (!request || request->empty()) {
    throw UsageError(fmt::format("{} is not a request", quote(text)),
                     R"(write pairs of hex digits, such as "10 03", or a step such as "unlock 01")");
  }
  allowed.add_board_step(*request);
  if (!allowed.allows(*request) && !allowed.allows_step(*request)) {
    const std::string_view name = service_of(allowed.protocol(), byte_at(*request, 0)).name;
    throw UsageError(fmt::format("the guard refuses {} ({})", to_hex(*request, " "),
                                 name.empty() ? "no standard service" : name),
                     "if it is safe, add its name to \"allow\" or \"setup_only\" under [guard], and keep it "
                     "off the deny-list");
  }
  return *request;
}

/// A request that feeler sends whenever it likes, and so cannot be a mere step.
Bytes parse_check(AllowList& allowed, std::string_view text) {
  Bytes request = parse_request(allowed, text);
  if (allowed.allows(request)) return request;
  throw UsageError(fmt::format("{} may only be a step of a set-up", to_hex(request, " ")),
                   "give a request that reads");
}

/// "unlock 01" stands for the level's seed request and its key, which is computed when it is sent.
void add_step(AllowList& allowed, std::string_view text, Sequence& steps) {
  constexpr std::string_view unlock = "unlock";
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (!text.starts_with(unlock)) return steps.push_back(parse_request(allowed, text));
  const Bytes seed_request =
      one_byte(sid::security_access) + from_hex(text.substr(unlock.size())).value_or("");
  if (!is_seed_request(seed_request)) {
    throw UsageError(fmt::format("{} names no security level", quote(text)),
                     "give the odd sub-function that asks for the seed, as in \"unlock 01\"");
  }
  if (!allowed.unlocks())
    throw UsageError(fmt::format("{} needs a key", quote(text)),
                     "name a program under [security] as \"command\"");
  const Bytes key = one_byte(sid::security_access) + one_byte(byte_at(seed_request, 1) + 1U);
  for (const Bytes& request : {seed_request, key}) steps.push_back(parse_request(allowed, to_hex(request)));
}

/// Steps with commas between them.
Sequence parse_steps(AllowList& allowed, std::string_view text) {
  Sequence steps;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    add_step(allowed, text.substr(start, end - start), steps);
  }
  return steps;
}

void read_requests(const Settings& table, DiagnosticConfig& config) {
  AllowList& allowed = config.allowed;
  read_each(table, "setup", [&](const std::string& text) {
    std::ranges::move(parse_steps(allowed, text), std::back_inserter(config.setup));
  });
  read_each(table, "sessions",
            [&](const std::string& text) { config.sessions.push_back(parse_steps(allowed, text)); });
  read_each(table, "transfers", [&](const std::string& text) {
    if (std::ranges::any_of(config.info.transfers.emplace_back(parse_steps(allowed, text)), starts_transfer))
      return;
    throw UsageError(fmt::format("{} starts no download or upload", quote(text)),
                     "end it with a request 34 or 35");
  });
  std::ranges::copy_if(config.sessions, std::back_inserter(config.info.transfers), is_within_transfer);
  config.info.explores_sessions = !table.has("sessions");
  if (!table.has("sessions")) config.sessions = sessions_allowed_by(allowed);
  read_each(table, "session_check",
            [&](const std::string& text) { config.session_check = parse_check(allowed, text); });
  read_each(table, "reboot_check",
            [&](const std::string& text) { config.reboot_check = parse_check(allowed, text); });
}

Bytes key_from(const CommandResult& result, const std::string& program, Duration timeout) {
  if (!result.end || !result.end->succeeded()) {
    throw UsageError(
        fmt::format("the key program {} {}{}", program,
                    result.end ? result.end->describe() : "took more than " + format_duration(timeout),
                    last_words(result.errors)),
        "no key was sent; correct \"command\" or \"timeout\" under [security]");
  }
  std::string digits;
  std::ranges::copy_if(result.output, std::back_inserter(digits),
                       [](unsigned char c) { return std::isspace(c) == 0; });
  const auto key = from_hex(digits.starts_with("0x") ? digits.substr(2) : digits);
  if (key && !key->empty()) return *key;
  throw UsageError(
      fmt::format("the key program {} printed {}, which is not a key", program, quote(result.output)),
      "no key was sent; have it print pairs of hex digits, and nothing else");
}

void read_security(BoardDraft& draft, DiagnosticConfig& config) {
  if (!draft.root.has("security")) return;
  const Settings table = draft.root.table("security");
  const auto command = table.command("command");
  const Duration timeout = table.duration("timeout").value_or(usual_key_timeout);
  config.security_delay = table.duration("delay").value_or(config.security_delay);
  if (!command || command->empty()) table.reject("command", "is missing", R"(add command = ["./key"])");
  config.allowed.allow_unlocking();
  config.compute_key = [&clock = draft.clock, folder = draft.folder, words = *command, timeout](
                           std::uint8_t level, const Bytes& seed) {
    CommandLine line = words;
    line.insert(line.end(), {to_hex(one_byte(level)), to_hex(seed)});
    try {
      return key_from(run_command(clock, line, timeout, folder), quote(words[0]), timeout);
    } catch (const LinkError& error) {
      throw UsageError(error.what(), "correct \"command\" under [security]");
    }
  };
  draft.board.guard_lines.push_back("keys: only those that " + shell_join(*command) + " computes");
}

void read_wear(BoardDraft& draft, AllowList& allowed) {
  const Settings guard = draft.root.table("guard");
  std::vector<std::string>& lines = draft.board.guard_lines;
  read_each(guard, "setup_only", [&](const std::string& entry) {
    allowed.allow_in_setup(entry);
    lines.push_back("setup_only: " + entry + ", unchanged and only in a set-up that you gave");
  });
  const Settings budgets = guard.table("budget");
  for (const std::string& entry : budgets.keys()) {
    const auto count = static_cast<std::uint64_t>(*budgets.integer(entry, 0, INT64_MAX));
    try {
      allowed.set_budget(entry, count);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: budget: {}", budgets.where(entry), error.what()), "");
    }
    lines.push_back(fmt::format("budget: {} at most {}", entry, count_of(count, "time")));
  }
  for (const std::string& name : allowed.writers_without_budget()) {
    lines.push_back("no budget: " + name + ", which erases or writes");
    fmt::print(
        stderr, "feeler: warning: {}\n",
        fmt::format("{0} erases or writes, and has no budget, so it may be sent without limit; to limit "
                    "the wear, add budget = {{ {0} = 100 }} under [guard]",
                    name));
  }
}

void describe_allowed(const DiagnosticConfig& config, std::vector<std::string>& lines) {
  for (const Bytes& opening : config.allowed.openings()) {
    const Service service = service_of(config.protocol(), byte_at(opening, 0));
    lines.push_back(fmt::format("allow: {:<11} {}", to_hex(opening, " "), service.name));
  }
  lines.emplace_back("never, unless named: programming and safety sessions, erasing, pyrotechnic routines");
  if (config.protocol() == Protocol::kwp) lines.emplace_back("never, unless named: periodic transmission");
  for (const Input& request : config.setup) lines.push_back("set-up: " + to_hex(request, " "));
  for (const Setup& setup : config.sessions) lines.push_back("session: " + describe_steps(setup));
  for (const Sequence& transfer : config.info.transfers)
    lines.push_back("transfer: " + describe_steps(transfer));
}

DialectMaker read_diagnostic(BoardDraft& draft, Protocol protocol) {
  const Settings guard = draft.root.table("guard");
  DiagnosticConfig config{.allowed = AllowList(protocol, draft.denied)};
  read_each(guard, "allow", [&](const std::string& entry) {
    if (!names_injection(entry)) config.allowed.allow(entry);
  });
  read_security(draft, config);
  read_wear(draft, config.allowed);
  config.reads_identity = !draft.root.has("firmware");

  const Settings table = draft.root.table("diagnostics");
  read_requests(table, config);
  const auto read_time = [&](const std::string& key, Duration& time) {
    time = table.duration(key).value_or(time);
    if (time < 100ms) table.reject(key, "is shorter than any ECU's", "give 100ms or more");
  };
  read_time("session_timeout", config.session_timeout);
  read_time("pending_timeout", config.pending_timeout);
  read_time("pending_limit", config.pending_limit);
  read_time("recovery_time", config.recovery_time);
  config.reset_delay = table.duration("reset_delay").value_or(config.reset_delay);
  if (draft.board.device.spacing > config.session_timeout / 2) {
    guard.reject("rate", "is too low to keep a diagnostic session open",
                 fmt::format("give {:g} or more", 2 / to_seconds(config.session_timeout)));
  }

  describe_allowed(config, draft.board.guard_lines);
  draft.board.device.allows = [allowed = config.allowed](ByteView request) {
    return allowed.allows(request);
  };
  read_injections(draft, config);
  draft.board.device.wear = config.allowed.wear_guard();
  return [config](const DialectServices& services) { return make_diagnostic_dialect(services, config); };
}

}  // namespace

DialectMaker read_uds(BoardDraft& draft) { return read_diagnostic(draft, Protocol::uds); }
DialectMaker read_kwp(BoardDraft& draft) { return read_diagnostic(draft, Protocol::kwp); }

}  // namespace feeler
