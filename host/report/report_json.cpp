// The report as JSON. docs/reports.md lists the fields.
#include <nlohmann/json.hpp>

#include "base/printable.hpp"
#include "host/report/coverage.hpp"
#include "host/report/report.hpp"

namespace feeler {
namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json list_of(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json bytes_json(ByteView bytes) { return {{"hex", to_hex(bytes)}, {"text", escape(bytes)}}; }
Json number_json(std::optional<std::uint32_t> number) { return number ? Json(*number) : Json(); }
Json name_json(const std::string& name) { return name.empty() ? Json() : Json(printable_name(name)); }

Json counts_json(const std::map<std::string, std::uint64_t>& counts) {
  Json object = Json::object();
  for (const auto& [name, count] : counts) object[printable_name(name)] = count;
  return object;
}

Json totals_json(const Totals& totals) {
  return {{"seconds", to_seconds(totals.elapsed)},
          {"executions", totals.executions},
          {"valid", totals.valid},
          {"queue", totals.queue},
          {"states", totals.states},
          {"crashes", totals.crashes},
          {"hangs", totals.hangs}};
}

Json board_json(const BoardRecord& board) {
  return {{"name", name_json(board.name)},
          {"host", name_json(board.host)},
          {"firmware", name_json(board.firmware)},
          {"executions", board.executions},
          {"resets", board.resets},
          {"recoveries", board.recoveries},
          {"quarantines", board.quarantines},
          {"trouble", name_json(board.trouble)}};
}

Json place_json(const std::optional<CodePlace>& place) {
  if (!place) return nullptr;
  return {{"function", name_json(place->function)},
          {"file", name_json(place->file)},
          {"line", place->line != 0 ? Json(place->line) : Json()},
          {"inlined_in", name_json(place->inlined_in)}};
}

Json frame_json(const StackFrame& frame) {
  return {{"address", frame.address},
          {"place", frame.place.function.empty() ? Json() : place_json(frame.place)}};
}

Json registers_json(const Fault& fault) {
  Json object = Json::object();
  for (const auto& [name, value] : named_registers(fault)) object[name] = value;
  return object;
}

Json finding_json(const ReportedFinding& reported) {
  const Finding& finding = reported.finding;
  const Fault& fault = finding.fault;
  return {{"outcome", name_of(fault.outcome())},
          {"confirmed", finding.confirmed},
          {"examined", !finding.is_unexamined},
          {"leak", finding.is_leak()},
          {"needs_fix_up", finding.needs_fix_up},
          {"description", fault.describe()},
          {"signature", finding.signature},
          {"reproduced", finding.reproduced},
          {"attempts", finding.attempts},
          {"hits", finding.hits},
          {"seconds", to_seconds(finding.found_after)},
          {"board", name_json(finding.board)},
          {"also_on", list_of(finding.also_on, name_json)},
          {"not_on", list_of(finding.not_on, name_json)},
          {"board_fault", finding.is_board_fault()},
          {"firmware", name_json(finding.firmware)},
          {"context", list_of(finding.reproducer.setup, bytes_json)},
          {"inputs", list_of(finding.reproducer.inputs, bytes_json)},
          {"original", list_of(finding.original, bytes_json)},
          {"registers",
           {{"pc", number_json(fault.pc)},
            {"lr", number_json(fault.lr)},
            {"status", number_json(fault.status)},
            {"address", number_json(fault.address)}}},
          {"causes", explain_status(reported.site.machine, fault)},
          {"place", place_json(reported.site.at)},
          {"link_place", place_json(reported.site.link)},
          {"backtrace", list_of(fault.backtrace, frame_json)},
          {"cpu_registers", registers_json(fault)},
          {"log", bytes_json(finding.log)},
          {"entry", name_json(reported.entry)},
          {"replay", reported.replay}};
}

Json obstacle_json(const Obstacle& obstacle) {
  return {{"kind", name_of(obstacle.kind)},
          {"description", name_json(obstacle.what)},
          {"remedy", name_json(obstacle.remedy)}};
}

Json skip_rule_json(const SkipRuleTotals& rule) {
  return {{"pattern", name_json(rule.pattern)},
          {"cause", name_json(rule.cause)},
          {"input_share", rule.input_share},
          {"time_share", rule.time_share}};
}

Json sample_json(const QueueEntry& sample) {
  return {{"entry", name_json(sample.entry)},
          {"seconds", to_seconds(sample.found_after)},
          {"context", list_of(sample.content.setup, bytes_json)},
          {"input", bytes_json(sample.content.input())}};
}

Json map_json(const DiagnosticMap& map) {
  const auto row_json = [](const MapRow& row) {
    return Json{
        {"request", row.request}, {"name", row.name}, {"access", row.access}, {"lengths", row.lengths}};
  };
  const auto session_json = [&](const SessionMap& session) {
    return Json{{"context", list_of(session.setup, bytes_json)},
                {"identifiers_tried", session.identifiers_tried},
                {"entries", list_of(rows_of(map.protocol, session), row_json)}};
  };
  return {{"services_done", map.services_done}, {"sessions", list_of(map.sessions, session_json)}};
}

Json state_machine_json(const StateMachine& protocol) {
  const auto state_json = [](const Setup& way) { return Json{{"way", list_of(way, bytes_json)}}; };
  const auto transition_json = [](const StateMachine::Transition& transition) {
    return Json{{"from", transition.from},
                {"to", transition.to},
                {"messages", list_of(transition.messages, bytes_json)}};
  };
  if (protocol.ways.empty()) return {};
  return {{"states", list_of(protocol.ways, state_json)},
          {"transitions", list_of(protocol.transitions, transition_json)}};
}

Json graph_json(const Learned& learned) {
  const auto state_json = [](const LearnedState& state) {
    return Json{{"context", list_of(state.setup, bytes_json)},
                {"example", bytes_json(state.example)},
                {"closer", state.closer ? bytes_json(*state.closer) : Json()}};
  };
  const auto transition_json = [](const LearnedTransition& way) {
    return Json{{"from", way.from},
                {"to", way.to},
                {"symbols", list_of(way.symbols, [](const Bytes& symbol) { return to_hex(symbol); })}};
  };
  return {{"states", list_of(learned.states, state_json)},
          {"transitions", list_of(learned.transitions, transition_json)},
          {"tokens", list_of(learned.tokens, bytes_json)},
          {"framing", name_json(learned.framing)}};
}

}  // namespace

std::string to_json(const Report& report) {
  Json settings = Json::object();
  for (const auto& [name, value] : report.settings) settings[name] = escape(value);
  const Json json{{"version", 1},
                  {"name", name_json(report.name)},
                  {"saved", name_json(report.saved)},
                  {"boards", list_of(report.boards, name_json)},
                  {"rack", list_of(report.rack, board_json)},
                  {"firmware", name_json(report.firmware)},
                  {"dialect", name_json(report.dialect)},
                  {"settings", settings},
                  {"totals", totals_json(report.totals)},
                  {"findings", list_of(report.findings, finding_json)},
                  {"obstacles", list_of(report.obstacles, obstacle_json)},
                  {"skip_rules", list_of(report.totals.skip_rules, skip_rule_json)},
                  {"link",
                   {{"counters", counts_json(report.totals.counters)},
                    {"faults", counts_json(report.totals.link_faults)}}},
                  {"progress", list_of(report.progress, totals_json)},
                  {"samples", list_of(report.samples, sample_json)},
                  {"coverage", report.coverage ? Json::parse(coverage_json(*report.coverage)) : Json()},
                  {"graph", graph_json(report.learned)},
                  {"state_machine", state_machine_json(report.learned.protocol)},
                  {"map", report.map ? map_json(*report.map) : Json()}};
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace feeler
