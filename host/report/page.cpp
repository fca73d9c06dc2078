// The report's page: its frame and its smaller sections.
#include <algorithm>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/report/coverage.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/skip_rule_text.hpp"

namespace feeler {
namespace {

constexpr const char* style =
#include "host/report/page_style.inc"
    ;

Html section(const char* id, const char* title, const Html& body) {
  return body.empty() ? Html() : html("<section id=\"{}\"><h2>{}</h2>{}</section>\n", id, title, body);
}

Html draw_head(const Report& report) {
  const Totals& totals = report.totals;
  Html tiles;
  const auto tile = [&](const std::string& figure, const char* label, const char* kind = "") {
    tiles.add(R"(<div class="{}"><b>{}</b>{}</div>)", kind, figure, label);
  };
  tile(format_count(totals.crashes), totals.crashes == 1 ? "crash" : "crashes",
       totals.crashes != 0 ? "crash" : "");
  tile(format_count(totals.hangs), totals.hangs == 1 ? "hang" : "hangs", totals.hangs != 0 ? "hang" : "");
  tile(format_count(totals.executions), "executions");
  tile(format_count(totals.valid), "valid inputs");
  tile(format_count(totals.states), "states");
  tile(format_duration(totals.elapsed), "of fuzzing");
  const std::size_t boards = std::max(report.boards.size(), report.rack.size());
  const std::string board = boards == 1 && !report.boards.empty() ? printable_name(report.boards.front())
                                                                  : count_of(boards, "board");
  return html(R"(<header><p class="brand">feeler report</p><h1>{}</h1><p class="dim">{}{}</p></header>)"
              R"(<div class="tiles">{}</div>)",
              printable_name(report.name), board,
              report.firmware.empty() ? "" : ", firmware " + printable_name(report.firmware), tiles);
}

Html draw_findings(const Report& report, bool confirmed) {
  Html rows, cards;
  std::size_t number = 0, shown = 0;
  for (const ReportedFinding& reported : report.findings) {
    ++number;
    if (reported.finding.confirmed != confirmed) continue;
    ++shown;
    rows.add("{}", draw_finding_row(reported, number));
    cards.add("{}\n", draw_finding(reported, number));
  }
  if (shown == 0) return confirmed ? html("<p>No crash or hang has been confirmed.</p>") : Html();
  Html all;
  if (!confirmed) {
    all.add(
        "<p>These did not come back reliably after a reset. The cause may be the link, the power or "
        "timing, and not the input. They are not counted as crashes or hangs.</p>");
  }
  // A few cards need no list of their own.
  if (shown > 3) {
    all.add(
        R"(<table><tr><th></th><th>Fault</th><th>Input</th><th class="number">Reproduced</th></tr>{}</table>)",
        rows);
  }
  return all.add("{}", cards);
}

Html draw_obstacles(const std::vector<Obstacle>& obstacles) {
  Html rows;
  for (const Obstacle& obstacle : obstacles)
    rows.add("<tr><td>{}</td><td>{}</td></tr>", obstacle.what, obstacle.remedy);
  return rows.empty() ? rows : html("<table><tr><th>Cause</th><th>Remedy</th></tr>{}</table>", rows);
}

Html draw_map(const Report& report) {
  if (!report.map) return {};
  Html all;
  if (!report.map->services_done) all.add("<p>Not every allowed service has been tried yet.</p>");
  for (const SessionMap& session : report.map->sessions) {
    Html rows;
    for (const MapRow& row : rows_of(report.map->protocol, session)) {
      rows.add(R"(<tr class="{}"><td><code>{}</code></td><td>{}</td><td>{}</td><td>{}</td></tr>)",
               row.is_service ? "service" : "below", row.request, row.name, row.access, row.lengths);
    }
    all.add(
        "<h3>{} <small>{} of 65,536 data identifiers "
        "tried</small></h3><table><tr><th>Request</th><th>Name</th>"
        "<th>Access</th><th>Lengths</th></tr>{}</table>",
        title_of(session), format_count(session.identifiers_tried), rows);
  }
  return all;
}

Html draw_samples(const Report& report) {
  if (report.samples.empty()) return html("<p>No valid input has been kept.</p>");
  constexpr std::size_t most_text = 200, most_hex = 16;
  Html rows;
  for (const QueueEntry& sample : report.samples) {
    Html set_up;
    for (const Input& step : sample.content.setup) set_up.add(" <small>after {}</small>", to_hex(step, " "));
    rows.add(R"(<tr><td class="number">{}</td><td class="number">{}</td><td><code>{}</code>{}</td>)"
             R"(<td><code class="dim">{}{}</code></td></tr>)",
             format_duration(sample.found_after), sample.content.input().size(),
             escape(sample.content.input().substr(0, most_text)) +
                 (sample.content.input().size() > most_text ? " ..." : ""),
             set_up, to_hex(sample.content.input().substr(0, most_hex), " "),
             sample.content.input().size() > most_hex ? " ..." : "");
  }
  return html(
      R"(<p class="dim">{} of the {} in queue/.</p><table class="samples"><tr><th class="number">Found</th>)"
      R"(<th class="number">Bytes</th><th>Text</th><th>Hex</th></tr>{}</table>)",
      report.samples.size(), format_count(report.totals.queue), rows);
}

Html draw_link(const Totals& totals) {
  Html rows;
  const auto add = [&](const char* kind, const std::string& name, std::uint64_t count) {
    rows.add(R"(<tr class="{}"><td>{}</td><td class="number">{}</td></tr>)", kind, name, format_count(count));
  };
  std::uint64_t faults = 0;
  for (const auto& [name, count] : totals.counters) add("", name, count);
  for (const auto& [cause, count] : totals.link_faults) {
    if (count != 0) add("hang", cause, count);
    faults += count;
  }
  return html(
      "<table>{}</table><p class=\"dim\">{}</p>", rows,
      faults == 0 ? "The link had no faults." : count_of(faults, "link fault") + ". None is a finding.");
}

Html draw_rack(const Roster& rack) {
  if (rack.size() < 2) return {};
  Html rows;
  std::uint64_t executions = 0;
  for (const BoardRecord& board : rack) {
    executions += board.executions;
    rows.add(R"(<tr><td>{}</td><td>{}</td><td>{}</td><td class="number">{}</td><td class="number">{}</td>)"
             R"(<td class="number">{}</td><td class="number">{}</td><td>{}</td></tr>)",
             printable_name(board.name), board.host.empty() ? "this one" : board.host,
             printable_name(board.firmware), format_count(board.executions), format_count(board.resets),
             format_count(board.recoveries), format_count(board.quarantines), board.trouble);
  }
  return html(
      R"(<table><tr><th>Board</th><th>Host</th><th>Firmware</th><th class="number">Executions</th>)"
      R"(<th class="number">Resets</th><th class="number">Power cycles, reflashes</th>)"
      R"(<th class="number">Quarantines</th><th>Out of service</th></tr>{}</table>)"
      R"(<p class="dim">{} in all. Findings are those of every host; other figures are this host's.</p>)",
      rows, count_of(executions, "execution"));
}

Html draw_skip_rules(const std::vector<SkipRuleTotals>& rules) {
  if (rules.empty()) return {};
  Html rows;
  for (const SkipRuleTotals& rule : rules) {
    rows.add(
        R"(<tr><td><code>{}</code></td><td>{}</td><td class="number">{}</td><td class="number">{}</td></tr>)",
        printable_name(rule.pattern), printable_name(rule.cause), format_share(rule.input_share),
        format_share(rule.time_share));
  }
  return html(
      R"(<table><tr><th>Inputs</th><th>Cause</th><th class="number">Share of inputs skipped</th>)"
      R"(<th class="number">Share of time taken</th></tr>{}</table>)"
      R"(<p class="dim">In the latest run. The time is that of the inputs that a rule covers and that did run.</p>)",
      rows);
}

Html draw_setup(const Report& report) {
  Html rows;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) rows.add("<tr><td>{}</td><td><code>{}</code></td></tr>", name, printable_name(value));
  };
  for (const std::string& board : report.boards) add("board", board);
  add("firmware", report.firmware);
  add("dialect", report.dialect);
  for (const auto& [name, value] : report.settings) add("--" + name, value);
  add("framing", report.learned.framing);
  add("last saved", report.saved);
  return html("<table>{}</table>", rows);
}

}  // namespace

std::string to_html(const Report& report) {
  Html body = draw_head(report);
  body.add("{}", section("obstacles", "What holds the search back", draw_obstacles(report.obstacles)));
  body.add("{}", section("progress", "Progress", draw_progress(report)));
  body.add("{}{}", section("findings", "Findings", draw_findings(report, true)),
           section("unconfirmed", "Unconfirmed", draw_findings(report, false)));
  body.add("{}", section("skip-rules", "Skip rules", draw_skip_rules(report.totals.skip_rules)));
  if (report.coverage) body.add("{}", section("coverage", "Coverage", draw_coverage(*report.coverage)));
  body.add("{}", section("protocol", "State machine", draw_state_machine(report.learned.protocol)));
  body.add("{}", section("rack", "Boards", draw_rack(report.rack)));
  body.add("{}", report.map ? section("map", "Diagnostic map", draw_map(report))
                            : section("graph", "Learned states", draw_graph(report.learned)));
  body.add(R"(<div class="halves">{}{}</div>)", section("setup", "Board and settings", draw_setup(report)),
           section("link", "Link health", draw_link(report.totals)));
  body.add("{}", section("samples", "Sample inputs", draw_samples(report)));
  // The policy is a second guard: even markup that slipped through could load and run nothing.
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} - feeler report</title>
<style>{}</style></head>
<body>{}</body></html>
)",
                     escape_html(printable_name(report.name)), style, body.markup());
}

}  // namespace feeler
