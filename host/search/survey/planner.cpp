#include "host/search/survey/planner.hpp"

#include <algorithm>

#include "host/search/survey/mapping.hpp"

namespace feeler::survey {
namespace {

using Kind = Step::Kind;

constexpr std::uint32_t most_padding = 6;
/// Numbers of parameter bytes: those always tried, and the bound if none of them fits.
constexpr std::uint32_t usual_lengths = 9, most_lengths = 65;
constexpr std::uint32_t largest_group = 32;
constexpr std::uint32_t requests_per_step = 16;
/// For an ECU that accepts every session.
constexpr std::size_t most_sessions = 32;

Step lengths_of(std::uint32_t session, Bytes head) {
  return {Kind::lengths, session, std::move(head), 0, usual_lengths};
}

/// The code that most of a sweep got. It is this ECU's word for "no such thing", whichever it is.
std::optional<std::uint8_t> usual_code(const Answer& answer) {
  std::map<std::uint8_t, std::size_t> counts;
  std::size_t ran = 0;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    ran += was_run(answer.results[i].outcome) ? 1 : 0;
    if (const auto code = code_for(answer.query.input(i), answer.results[i])) ++counts[*code];
  }
  for (const auto& [code, count] : counts) {
    if (ran >= requests_per_step && count > ran * 3 / 4) return code;
  }
  return std::nullopt;
}

/// Whether the reply shows that the ECU has the sub-function or identifier in the request.
bool exists(Selector selector, ByteView request, const Result& result, std::optional<std::uint8_t> usual) {
  if (result.outcome == Outcome::complete) return true;
  const auto code = code_for(request, result);
  if (!code || code == usual || *code <= nrc::no_sub_function) return false;
  if (code == nrc::service_not_in_session || code == nrc::kwp_not_in_session) return false;
  return code != nrc::out_of_range || selector == Selector::sub_function;
}

}  // namespace

Planner::Planner(const SearchOptions& options) : options_(options) {
  plan_.map.protocol = options.device.diagnostics->protocol;
  plan_.openings = options.device.diagnostics->openings;
  add_session({});
  plan_listed_sessions();
}

void Planner::plan_listed_sessions() {
  for (std::uint32_t i = 0; i < options_.device.setups.size(); ++i) {
    if (!options_.device.setups[i].empty()) plan_.first.push_back({.kind = Kind::session, .from = i});
  }
}

void Planner::start_from(Plan scanned) {
  const DiagnosticInfo& ecu = *options_.device.diagnostics;
  plan_ = {.map = {protocol()},
           .openings = ecu.openings,
           .group_size = scanned.group_size,
           .grouping_tried = scanned.grouping_tried};
  scanned.later.insert(scanned.later.begin(), scanned.left_out.begin(), scanned.left_out.end());
  for (std::uint32_t old = 0; old < scanned.map.sessions.size(); ++old) {
    const Setup& setup = scanned.map.sessions[old].setup;
    if (!setup.empty() && !ecu.explores_sessions && std::ranges::count(options_.device.setups, setup) == 0)
      continue;
    const auto session = static_cast<std::uint32_t>(plan_.map.sessions.size());
    plan_.map.sessions.push_back(scanned.map.sessions[old]);
    for (const auto queue : {&Plan::first, &Plan::later}) {
      for (const Step& step : scanned.*queue) {
        if (step.session == old && step.kind != Kind::session)
          (plan_.*queue).emplace_back(step).session = session;
      }
    }
    for (const Bytes& opening : ecu.openings) {
      if (std::ranges::count(scanned.openings, opening) == 0)
        plan_.first.push_back({Kind::service, session, opening});
    }
  }
  plan_listed_sessions();
}

void Planner::add_session(const Setup& setup) {
  // A session that is found is the same one whichever way leads to it. One that is listed may differ.
  const auto is_known = [&](const SessionMap& known) {
    return known.setup == setup || (options_.device.diagnostics->explores_sessions && !known.setup.empty() &&
                                    known.setup.back() == setup.back());
  };
  if (std::ranges::any_of(plan_.map.sessions, is_known)) return;
  const auto session = static_cast<std::uint32_t>(plan_.map.sessions.size());
  plan_.map.sessions.push_back({.setup = setup});
  for (const Bytes& opening : plan_.openings) plan_.first.push_back({Kind::service, session, opening});
}

void Planner::follow_session(std::uint32_t from, const Bytes& request) {
  const bool is_default = request == "\x10\x01" || (protocol() == Protocol::kwp && request == "\x10\x81");
  if (!options_.device.diagnostics->explores_sessions || is_default ||
      plan_.map.sessions.size() >= most_sessions)
    return;
  Setup setup = plan_.map.sessions[from].setup;
  setup.push_back(request);
  add_session(setup);
}

std::uint32_t Planner::width_of(const Step& step) const {
  return step.width != 0 ? step.width : step.head == one_byte(sid::read_data) ? plan_.group_size : 1;
}

Step Planner::take_from(std::deque<Step>& queue) {
  Step step = std::move(queue.front());
  queue.pop_front();
  if (step.kind != Kind::identifiers) return step;
  // A long range goes a piece at a time, in turn with everything else.
  const std::uint32_t width = width_of(step);
  const std::uint32_t end = std::min(step.to, step.from + width * requests_per_step);
  if (end < step.to) queue.emplace_back(step).from = end;
  step.to = end;
  step.width = width;
  return step;
}

Query Planner::query_of(const Step& step) const {
  Query query{.wants = {.offset = true, .detail = true}};
  if (step.kind == Kind::session) {
    query.setup = options_.device.setups[step.from];
    const Bytes last = query.setup.back();
    if (byte_at(last, 0) == sid::session_control && std::ranges::count(plan_.openings, last) > 0) {
      query.candidates = {last};
      query.setup.pop_back();
    } else {
      // The step may be one that only a set-up can hold, such as a key. Any request shows whether that ran.
      query.candidates = {one_byte(sid::tester_present) + one_byte(protocol() == Protocol::uds ? 0 : 1)};
    }
    return query;
  }
  query.setup = plan_.map.sessions[step.session].setup;
  query.candidates = requests_of(protocol(), step);
  std::erase_if(query.candidates, [&](const Bytes& request) {
    return request.size() > options_.max_len || !request.starts_with(options_.prefix);
  });
  return query;
}

void Planner::note(std::uint32_t session, const Bytes& request, const Result& result, bool exists) {
  SessionMap& map = plan_.map.sessions[session];
  if (!record(protocol(), map, request, result, exists)) return;
  found_.push_back({map.setup, request});
  seeds_.push_back({map.setup, request});
}

void Planner::overhear(const Answer& answer) {
  const auto session = std::ranges::find(plan_.map.sessions, answer.query.setup, &SessionMap::setup);
  if (session == plan_.map.sessions.end()) return;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    if (answer.results[i].reply) record(protocol(), *session, answer.query.input(i), answer.results[i]);
  }
}

void Planner::learn(const Step& step, const Answer& answer) {
  const Bytes& request = answer.query.candidates.front();
  const Result& result = answer.results.front();
  for (std::size_t i = 0; step.kind != Kind::session && i < answer.results.size(); ++i) {
    const Bytes asked = answer.query.input(i);
    note(step.session, asked, answer.results[i]);
    if (asked.size() == 2 && byte_at(asked, 0) == sid::session_control &&
        answer.results[i].outcome == Outcome::complete)
      follow_session(step.session, asked);
  }
  switch (step.kind) {
    case Kind::session:
      if (result.outcome == Outcome::complete ||
          (byte_at(request, 0) == sid::tester_present && code_for(request, result)))
        add_session(options_.device.setups[step.from]);
      return;
    case Kind::service:
      return learn_service(step, request, result);
    case Kind::padding:
      return learn_padding(step, result);
    case Kind::selectors:
      return learn_selectors(step, answer);
    case Kind::lengths:
    case Kind::formats:
      return learn_lengths(step, answer);
    case Kind::identifiers:
      return learn_identifiers(step, answer);
    case Kind::recheck:
      return note(step.session, request, result, exists(Selector::identifier, request, result, {}));
    case Kind::grouping:
      return learn_grouping(step, answer);
    case Kind::values:
      return;
  }
}

void Planner::learn_service(const Step& step, const Bytes& request, const Result& result) {
  if (result.outcome == Outcome::refused || (result.outcome == Outcome::unknown && !result.reply)) {
    // The guard refuses some requests that are cut short, and some ECUs ignore them.
    if (step.from < 3) plan_.first.emplace_front(step).from++;
    return;
  }
  const auto code = code_for(request, result);
  if (code == nrc::general_reject && byte_at(request, 0) < sid::session_control) {
    // An emissions service that exists answers identifier 0, which lists the others.
    if (step.from < 2) plan_.first.emplace_front(step).from++;
    return;
  }
  const bool whole_service_blocked = code == nrc::service_not_in_session || code == nrc::kwp_not_in_session ||
                                     (result.outcome == Outcome::blocked && request.size() == 1);
  if (code != nrc::no_service && !whole_service_blocked) plan_service(step, request, result);
}

void Planner::plan_service(const Step& step, const Bytes& request, const Result& result) {
  const std::uint32_t session = step.session;
  const Selector selector = service_of(protocol(), byte_at(step.head, 0)).selector;
  const auto scan = [&](const Bytes& head, std::uint32_t from, std::uint32_t to) {
    plan_.later.push_back({Kind::identifiers, session, head, from, to});
  };
  if (selector == Selector::routine && step.head.size() <= 2) {
    scan(step.head.size() == 2 ? step.head : step.head + '\x01', 0, identifier_count);
  }
  if (step.head.size() > 1 || selector == Selector::none) {
    const bool found = exists(selector, request, result, {});
    note(session, request, result, found);
    if (found || step.head.size() == 1) plan_.first.push_front(lengths_of(session, step.head));
  } else if (selector == Selector::memory) {
    plan_.first.push_front({Kind::formats, session, step.head});
  } else if (selector != Selector::identifier) {
    plan_.first.push_front({Kind::padding, session, step.head});
  } else if (byte_at(step.head, 0) == sid::read_data) {
    // The standard's own identifiers come first: one that exists shows whether groups work.
    constexpr std::uint32_t standard = 0xf180, standard_end = 0xf1a0;
    scan(step.head, standard, standard_end);
    scan(step.head, standard_end, identifier_count);
    scan(step.head, 0, standard);
  }
}

void Planner::learn_padding(const Step& step, const Result& result) {
  const bool too_short = result.outcome == Outcome::wrong_length || result.outcome == Outcome::refused;
  if (too_short && step.from < most_padding) {
    plan_.first.emplace_front(step).from++;
    return;
  }
  const bool is_identifier = service_of(protocol(), byte_at(step.head, 0)).selector == Selector::local_id;
  (is_identifier ? plan_.later : plan_.first)
      .push_front({Kind::selectors, step.session, step.head, too_short ? 0 : step.from});
}

void Planner::learn_selectors(const Step& step, const Answer& answer) {
  const Selector selector = service_of(protocol(), byte_at(step.head, 0)).selector;
  const auto usual = usual_code(answer);
  std::size_t followed = 0;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    const Bytes& request = answer.query.candidates[i];
    const Result& result = answer.results[i];
    if (selector == Selector::routine) {
      // Its entry is shorter than any request for it.
      if (!exists(Selector::sub_function, request, result, usual)) continue;
      MapEntry& entry = plan_.map.sessions[step.session].entries[request.substr(0, 2)];
      entry.code = code_for(request, result).value_or(0);
      if (result.outcome == Outcome::blocked) entry.access = MapEntry::Access::blocked;
      if (result.outcome == Outcome::complete) entry.access = MapEntry::Access::accepted;
    } else if (exists(selector, request, result, usual)) {
      note(step.session, request, result, true);
      if (result.outcome == Outcome::blocked) continue;
      // An ECU that takes any value must not hold up the rest.
      const bool soon = selector == Selector::sub_function && ++followed <= 32;
      (soon ? plan_.first : plan_.later).push_back(lengths_of(step.session, request.substr(0, 2)));
    }
  }
}

bool Planner::passes_length_check(ByteView request, const Result& result) const {
  const auto code = code_for(request, result);
  return result.outcome == Outcome::complete || (code && *code > nrc::wrong_length);
}

// Valid lengths need not be next to each other, so every one in the range is tried.
void Planner::learn_lengths(const Step& step, const Answer& answer) {
  constexpr std::size_t most_followed = 3;
  const auto first_parameter =
      static_cast<std::uint32_t>(step.head.size() + (step.kind == Kind::formats ? 1 : 0));
  std::size_t passed = 0;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    const Bytes& request = answer.query.candidates[i];
    if (!passes_length_check(request, answer.results[i]) || ++passed > most_followed) continue;
    if (answer.results[i].outcome == Outcome::blocked) continue;
    if (answer.results[i].outcome != Outcome::complete) seeds_.push_back({answer.query.setup, request});
    if (request.size() > first_parameter)
      plan_.later.push_back({Kind::values, step.session, request, first_parameter});
  }
  const bool wants_another = answer.results.back().outcome == Outcome::wrong_length;
  if (step.kind == Kind::lengths && passed == 0 && wants_another && step.to < most_lengths) {
    plan_.later.push_back({Kind::lengths, step.session, step.head, step.to, most_lengths});
  }
}

void Planner::learn_identifiers(const Step& step, const Answer& answer) {
  const auto usual = usual_code(answer);
  const bool reads = step.head == one_byte(sid::read_data);
  for (std::size_t i = 0; reads && i < answer.results.size(); ++i) {
    const Bytes& request = answer.query.candidates[i];
    if (code_for(request, answer.results[i]) == nrc::out_of_range) absent_identifier_ = request.substr(1, 2);
  }
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    const Bytes& request = answer.query.candidates[i];
    const Result& result = answer.results[i];
    const auto count = static_cast<std::uint32_t>(request.size() - step.head.size()) / 2;
    if (count > 1 && code_for(request, result) != nrc::out_of_range) {
      const std::uint32_t from = byte_at(request, 1) << 8 | byte_at(request, 2);
      plan_.later.push_front(
          {Kind::identifiers, step.session, step.head, from, from + count, std::max(count / 4, 1U)});
      continue;
    }
    if (reads) plan_.map.sessions[step.session].identifiers_tried += count;
    if (exists(Selector::identifier, request, result, usual))
      follow_identifier(step.session, request, result);
  }
}

void Planner::follow_identifier(std::uint32_t session, const Bytes& request, const Result& result) {
  note(session, request, result, true);
  for (std::uint32_t other = 0; other < plan_.map.sessions.size(); ++other) {
    if (!plan_.map.sessions[other].entries.contains(request))
      plan_.later.push_front({Kind::recheck, other, request});
  }
  if (byte_at(request, 0) != sid::read_data) {
    if (result.outcome != Outcome::blocked) plan_.later.push_back(lengths_of(session, request));
    return;
  }
  // Services that write or control an identifier are tried on those that can be read.
  for (const Service& service : services_of(protocol())) {
    const auto& entries = plan_.map.sessions[session].entries;
    const auto entry = entries.find(one_byte(service.id));
    if (service.selector == Selector::identifier && service.id != sid::read_data && entry != entries.end() &&
        entry->second.access != MapEntry::Access::blocked) {
      plan_.later.push_back(lengths_of(session, one_byte(service.id) + request.substr(1)));
    }
  }
  if (result.outcome == Outcome::complete && !plan_.grouping_tried && !absent_identifier_.empty()) {
    plan_.grouping_tried = true;
    const auto fitting =
        static_cast<std::uint32_t>(std::min<std::size_t>(largest_group, (options_.max_len - 1) / 2));
    plan_.later.push_front({.kind = Kind::grouping,
                            .session = session,
                            .head = request.substr(1) + absent_identifier_,
                            .width = fitting});
  }
}

void Planner::learn_grouping(const Step& step, const Answer& answer) {
  const auto is_complete = [](const Result& result) { return result.outcome == Outcome::complete; };
  if (std::ranges::all_of(answer.results, is_complete)) {
    plan_.group_size = step.width;
  } else if (step.width > 2) {
    plan_.later.emplace_front(step).width = step.width * 3 / 4;
  }
}

}  // namespace feeler::survey
