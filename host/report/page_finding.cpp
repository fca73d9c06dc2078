// One finding on the report's page.
#include <algorithm>

#include "base/printable.hpp"
#include "host/report/finding_text.hpp"
#include "host/report/page_parts.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_steps = 50, most_bytes = 4096;

/// Offsets, hex and text, as `hexdump -C` has them.
Html draw_hex(ByteView bytes) {
  constexpr std::size_t row_size = 16;
  Html rows;
  for (std::size_t at = 0; at < std::min(bytes.size(), most_bytes); at += row_size) {
    std::string text(bytes.substr(at, row_size));
    const std::string hex = to_hex(text, " ");
    std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '.');
    rows.add("<i>{:04x}</i>  {:<47}  <i>{}</i>\n", at, hex, text);
  }
  if (bytes.size() > most_bytes) rows.add("<i>and {} more</i>", count_of(bytes.size() - most_bytes, "byte"));
  return rows;
}

Html draw_steps(const Sequence& steps, std::size_t set_up) {
  Html all;
  for (std::size_t i = 0; i < std::min(steps.size(), most_steps); ++i) {
    const std::string label = i < set_up                   ? "Set-up"
                              : steps.size() - set_up == 1 ? "Input"
                                                           : fmt::format("Input {}", i + 1 - set_up);
    all.add("<h4>{} <small>{}</small></h4><pre class=\"hex\"><b>{}</b>\n{}</pre>", label,
            count_of(steps[i].size(), "byte"), quote(steps[i], most_bytes), draw_hex(steps[i]));
  }
  if (steps.size() > most_steps) all.add("<p>And {} more.</p>", count_of(steps.size() - most_steps, "input"));
  return all;
}

Html draw_place(const std::optional<CodePlace>& place) {
  if (!place) return {};
  return html(R"(<span title="{}">{}</span>)", printable_name(place->file),
              describe_place(*place, Path(place->file).filename()));
}

Html draw_registers(const Fault& fault, const FaultSite& site) {
  Html rows;
  const auto add = [&](std::string_view name, std::optional<std::uint32_t> value, const Html& meaning) {
    if (value)
      rows.add("<tr><th>{}</th><td><code>{:#010x}</code></td><td>{}</td></tr>", name, *value, meaning);
  };
  Html status;
  for (const std::string& phrase : explain_status(site.machine, fault)) status.add("<div>{}</div>", phrase);
  add("PC", fault.pc, draw_place(site.at));
  add("LR", fault.lr, draw_place(site.link));
  add(status_name(site.machine), fault.status, status);
  add("Address", fault.address, {});
  if (rows.empty()) return html(R"(<h4>Registers</h4><p class="dim">The device reported none.</p>)");
  const bool unnamed = site.machine == Machine::other && !site.at && !site.link;
  return html(
      R"(<h4>Registers</h4><table class="plain">{}</table>{})", rows,
      unnamed ? html(R"(<p class="dim">For names and lines, give the firmware with --elf.</p>)") : Html());
}

/// What only a debug probe gives.
Html draw_backtrace(const Fault& fault) {
  if (fault.backtrace.empty()) return {};
  Html rows, registers;
  for (const auto& [address, place] : fault.backtrace)
    rows.add("<tr><td><code>{:#010x}</code></td><td>{}</td></tr>", address, draw_place(place));
  unsigned count = 0;
  for (const auto& [name, value] : named_registers(fault))
    registers.add("<i>{:<4}</i> {:08x}{}", name, value, ++count % 4 == 0 ? html("\n") : html("  "));
  return html(R"(<h4>Backtrace</h4><table class="plain">{}</table>)"
              R"(<details><summary>All registers</summary><pre class="hex">{}</pre></details>)",
              rows, registers);
}

/// A run of equal lines, such as the banner after each reset, is shown once.
Html draw_log(ByteView log) {
  if (log.empty()) return {};
  std::vector<std::pair<ByteView, std::size_t>> runs;
  while (!log.empty()) {
    ByteView line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (runs.empty() || runs.back().first != line) runs.emplace_back(line, 0);
    ++runs.back().second;
  }
  Html lines;
  for (const auto& [line, count] : runs)
    lines.add("{}{}\n", printable_name(line), count > 1 ? html("  <i>({} times)</i>", count) : Html());
  return html(R"(<h4>The device's log</h4><div class="log"><pre>{}</pre></div>)", lines);
}

Html draw_badge(const Finding& finding) {
  const std::string_view outcome = name_of(finding.fault.outcome());
  return finding.confirmed ? html(R"(<span class="badge {0}">{0}</span>)", outcome)
                           : html(R"(<span class="badge">unconfirmed {}</span>)", outcome);
}

/// With names in place of the address, where there are any.
Html draw_title(const ReportedFinding& reported) {
  const FaultSite& site = reported.site;
  const Fault& fault = reported.finding.fault;
  if (site.at) return html("{} in {}", Fault{.cause = fault.cause}.describe(), draw_place(site.at));
  if (site.link) return html("{}, from {}", fault.describe(), draw_place(site.link));
  return html("{}", fault.describe());
}

}  // namespace

Html draw_finding_row(const ReportedFinding& reported, std::size_t number) {
  const Finding& finding = reported.finding;
  const std::string input =
      finding.reproducer.inputs.empty() ? "" : show_input(finding.reproducer.inputs.back());
  return html(R"(<tr><td>{}</td><td><a href="#finding-{}">{}</a>{}</td><td><code>{}</code>{}</td>)"
              R"(<td class="number">{} of {}</td></tr>)",
              draw_badge(finding), number, draw_title(reported),
              reported.is_current ? "" : " (earlier firmware)", input,
              finding.reproducer.inputs.size() > 1
                  ? " after " + count_of(finding.reproducer.inputs.size() - 1, "other")
                  : "",
              finding.reproduced, finding.attempts);
}

Html draw_finding(const ReportedFinding& reported, std::size_t number) {
  const Finding& finding = reported.finding;
  Html facts = html("Reproduced <b>{} of {}</b> &middot; found after {} on {} &middot; seen {}",
                    finding.reproduced, finding.attempts, format_duration(finding.found_after),
                    printable_name(finding.board), count_of(finding.hits, "time"));
  for (const std::string& board : finding.also_on) facts.add(" &middot; also on {}", printable_name(board));
  for (const std::string& board : finding.not_on) facts.add(" &middot; not on {}", printable_name(board));
  if (const std::string nature = describe_nature(finding); !nature.empty())
    facts.add(" &middot; <b>{}</b>", nature);
  if (finding.is_board_fault()) facts.add(" &middot; <b>a fault of that board, not of the firmware</b>");
  if (reported.is_current && !finding.firmware.empty())
    facts.add(" &middot; firmware {}", printable_name(finding.firmware));
  if (!reported.is_current)
    facts.add(" &middot; <b>on earlier firmware: {}</b>", printable_name(finding.firmware));
  Html inputs = draw_steps(finding.reproducer.messages(), finding.reproducer.setup.size());
  if (!finding.original.empty() && finding.original != finding.reproducer.inputs)
    inputs.add("<details><summary>As first seen</summary>{}</details>", draw_steps(finding.original, 0));
  return html(R"(<article id="finding-{}" class="{}"><h3>{} {}</h3><p class="dim">{}</p>)"
              R"(<div class="halves"><div>{}</div><div>{}{}</div></div>)"
              R"(<h4>Replay</h4><pre class="command">{}</pre></article>)",
              number, finding.confirmed ? name_of(finding.fault.outcome()) : "unconfirmed",
              draw_badge(finding), draw_title(reported), facts, inputs,
              draw_registers(finding.fault, reported.site).add("{}", draw_backtrace(finding.fault)),
              draw_log(finding.log), reported.replay);
}

}  // namespace feeler
