// The settings of the uds and kwp dialects: [diagnostics], and the allow-list in [guard].
#include <fmt/core.h>

#include "host/board/guard.hpp"
#include "host/device/diagnostic/diagnostic.hpp"

namespace feeler {
namespace {

Bytes parse_request(const AllowList& allowed, std::string_view text) {
  const auto request = from_hex(text);
  if (!request || request->empty()) {
    throw UsageError(fmt::format("{} is not a request", quote(text)),
                     "write pairs of hex digits, such as \"10 03\"");
  }
  if (!allowed.allows(*request)) {
    const std::string_view name = service_of(allowed.protocol(), byte_at(*request, 0)).name;
    throw UsageError(fmt::format("the guard refuses {} ({})", to_hex(*request, " "),
                                 name.empty() ? "no standard service" : name),
                     "if it is safe, add its name to \"allow\" under [guard], and keep it off the deny-list");
  }
  return *request;
}

/// Requests with commas between them.
Setup parse_way_in(const AllowList& allowed, std::string_view text) {
  Setup setup;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    setup.push_back(parse_request(allowed, text.substr(start, end - start)));
  }
  return setup;
}

void read_requests(const Settings& table, DiagnosticConfig& config) {
  const AllowList& allowed = config.allowed;
  read_each(table, "setup",
            [&](const std::string& text) { config.setup.push_back(parse_request(allowed, text)); });
  read_each(table, "sessions",
            [&](const std::string& text) { config.sessions.push_back(parse_way_in(allowed, text)); });
  if (!table.has("sessions")) config.sessions = sessions_allowed_by(allowed);
  read_each(table, "session_check",
            [&](const std::string& text) { config.session_check = parse_request(allowed, text); });
  read_each(table, "reboot_check",
            [&](const std::string& text) { config.reboot_check = parse_request(allowed, text); });
}

void describe_allowed(const DiagnosticConfig& config, std::vector<std::string>& lines) {
  for (const Bytes& opening : config.allowed.openings()) {
    const Service service = service_of(config.protocol(), byte_at(opening, 0));
    lines.push_back(fmt::format("allow: {:<11} {}", to_hex(opening, " "), service.name));
  }
  lines.emplace_back("never, unless named: programming and safety sessions, erasing, pyrotechnic routines");
  for (const Input& request : config.setup) lines.push_back("set-up: " + to_hex(request, " "));
  for (const Setup& setup : config.sessions) {
    std::string steps;
    for (const Input& step : setup) steps += (steps.empty() ? "" : ", ") + to_hex(step, " ");
    lines.push_back("session: " + steps);
  }
}

DialectMaker read_diagnostic(BoardDraft& draft, Protocol protocol) {
  const Settings guard = draft.root.table("guard");
  DiagnosticConfig config{.allowed = AllowList(protocol, draft.denied)};
  read_each(guard, "allow", [&](const std::string& entry) { config.allowed.allow(entry); });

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
  if (draft.board.device.spacing > config.session_timeout / 2) {
    guard.reject("rate", "is too low to keep a diagnostic session open",
                 fmt::format("give {:g} or more", 2 / to_seconds(config.session_timeout)));
  }

  describe_allowed(config, draft.board.guard_lines);
  draft.board.device.allows = [allowed = config.allowed](ByteView request) {
    return allowed.allows(request);
  };
  return [config](const DialectServices& services) { return make_diagnostic_dialect(services, config); };
}

}  // namespace

DialectMaker read_uds(BoardDraft& draft) { return read_diagnostic(draft, Protocol::uds); }
DialectMaker read_kwp(BoardDraft& draft) { return read_diagnostic(draft, Protocol::kwp); }

}  // namespace feeler
