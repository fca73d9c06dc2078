#include "host/device/guard/allow_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view other_service = "manufacturer-service";

/// Requests that can brick a unit, fire a charge or flood the bus.
struct Hazard {
  Protocol protocol;
  std::string_view name;
  ByteView start;
  /// The first release let it through, so an entry that spells out its bytes still allows it.
  bool was_allowed = false;
  /// If not zero, the hazard is a transmission mode at this offset that makes the ECU repeat its reply.
  std::size_t mode_at = 0;
};
constexpr std::array hazards{
    Hazard{Protocol::uds, "programming-session", "\x10\x02"},
    Hazard{Protocol::uds, "safety-system-session", "\x10\x04"},
    Hazard{Protocol::uds, "pyrotechnic-routines", "\x31\x01\xe2"},
    Hazard{Protocol::uds, "erase-memory", "\x31\x01\xff\x00"sv},
    Hazard{Protocol::kwp, "programming-session", "\x10\x85"},
    // Many KWP2000 units also know the UDS numbers.
    Hazard{Protocol::kwp, "programming-session", "\x10\x02"},
    Hazard{Protocol::kwp, "safety-system-session", "\x10\x04"},
    Hazard{Protocol::kwp, "erase-memory", "\x31\xe0", true},
    Hazard{Protocol::kwp, "periodic-transmission", "\x21", true, 2},
    Hazard{Protocol::kwp, "periodic-transmission", "\x22", true, 3},
    Hazard{Protocol::kwp, "periodic-transmission", "\x23", true, 5},
};
constexpr std::uint8_t slowest_periodic_mode = 2, fastest_periodic_mode = 4;
/// The stand-by session of some KWP2000 units. The first release allowed it by default.
constexpr ByteView kwp_standby = "\x10\x89";

/// Services that erase or write non-volatile memory. Many bootloaders erase when a download starts.
constexpr ByteView uds_writers = "\x04\x14\x2e\x34\x36\x38\x3d", kwp_writers = "\x04\x14\x2e\x34\x36\x3b\x3d";

/// A request that is cut short counts: a careless ECU reads on into padding, or an earlier request.
bool may_be(const Hazard& hazard, ByteView request) {
  if (hazard.mode_at != 0) {
    return request.starts_with(hazard.start) && request.size() > hazard.mode_at &&
           byte_at(request, hazard.mode_at) >= slowest_periodic_mode &&
           byte_at(request, hazard.mode_at) <= fastest_periodic_mode;
  }
  const std::size_t size = std::min(hazard.start.size(), request.size());
  Bytes start(request.substr(0, size));
  // Stopping a routine or asking for its results is as untested as the rest of the ECU.
  if (hazard.protocol == Protocol::uds && size > 1 && byte_at(start, 0) == sid::routine_control) start[1] = 1;
  return hazard.start.starts_with(start);
}

bool spells_out(const Hazard& hazard, ByteView start) {
  return start.size() >= hazard.start.size() && may_be(hazard, start);
}

std::vector<std::string> names_for(Protocol protocol) {
  std::set<std::string> names{std::string(other_service)};
  for (const Service& service : services_of(protocol)) names.emplace(service.name);
  for (const Hazard& hazard : hazards) {
    if (hazard.protocol == protocol) names.emplace(hazard.name);
  }
  return {names.begin(), names.end()};
}

/// Throws unless these bytes start with a service that has no name.
void require_nameless(Protocol protocol, ByteView start) {
  if (start.empty()) {
    throw UsageError("no service is given", fmt::format("write it as \"{} BA\"", other_service));
  }
  const Service service = service_of(protocol, byte_at(start, 0));
  if (service.name.empty()) return;
  throw UsageError(fmt::format("service {:02X} is allowed only by its name", service.id),
                   fmt::format("write \"{}\"", service.name));
}

/// The start of the requests that a service's name and the bytes after it stand for.
Bytes start_of(Protocol protocol, const std::string& entry, const std::string& name) {
  if (const auto number = from_hex(entry.starts_with("0x") ? entry.substr(2) : entry)) {
    require_nameless(protocol, *number);
    throw UsageError(fmt::format("{} is not a name", quote(entry)),
                     fmt::format("write \"{} {}\"", other_service, to_hex(*number, " ")));
  }
  const auto services = services_of(protocol);
  const auto service = std::ranges::find(services, name, &Service::name);
  if (service == services.end() && name != other_service) {
    throw UsageError(fmt::format("no service is called {}", quote(name)), suggest(name, names_for(protocol)));
  }
  const auto rest = from_hex(entry.substr(name.size()));
  if (!rest) {
    throw UsageError(fmt::format("{} has something other than bytes after the name", quote(entry)),
                     fmt::format("write pairs of hex digits, such as \"{} 01\"", name));
  }
  if (name != other_service) return audible(protocol, one_byte(service->id) + *rest);
  require_nameless(protocol, *rest);
  return *rest;
}

}  // namespace

AllowList::AllowList(Protocol protocol, DenyList denied) : protocol_(protocol), denied_(std::move(denied)) {
  for (const Service& service : services_of(protocol)) {
    if (service.read_only) rules_.push_back({one_byte(service.id)});
  }
  // In KWP2000 a third byte would change the baud rate.
  const bool kwp = protocol == Protocol::kwp;
  for (const char session : kwp ? "\x81\x92"sv : "\x01\x03"sv) {
    rules_.push_back({one_byte(sid::session_control) + session, kwp});
  }
}

AllowList::Rules AllowList::parse(const std::string& entry) const {
  Rules rules;
  for (const Hazard& hazard : hazards) {
    if (hazard.protocol == protocol_ && hazard.name == entry)
      rules.push_back({Bytes(hazard.start), false, entry});
  }
  if (!rules.empty()) return rules;
  const Bytes start = start_of(protocol_, entry, entry.substr(0, entry.find(' ')));
  for (const Hazard& hazard : hazards) {
    if (hazard.protocol == protocol_ && !hazard.was_allowed && start.starts_with(hazard.start)) {
      throw UsageError(
          fmt::format("{} can do lasting harm, and is allowed only by its own name", quote(entry)),
          fmt::format("write \"{}\"", hazard.name));
    }
  }
  return {{start}};
}

void AllowList::allow(const std::string& entry) {
  std::ranges::move(parse(entry), std::back_inserter(rules_));
}

void AllowList::allow_in_setup(const std::string& entry) {
  std::ranges::move(parse(entry), std::back_inserter(setup_only_));
}

void AllowList::set_budget(const std::string& entry, std::uint64_t count) {
  budgeted_[entry] = parse(entry);
  if (byte_at(budgeted_[entry].front().start, 0) == sid::tester_present) {
    throw UsageError("\"tester present\" shows that the ECU is alive, so it cannot have a budget",
                     "set \"rate\" to limit the traffic");
  }
  budgets_[entry] = count;
}

void AllowList::add_board_step(const Bytes& request) {
  board_steps_.insert({request, audible(protocol_, request)});
  if (allows(request) || covers(setup_only_, request)) return;
  const auto starts = [&](const Rule& rule) { return !rule.exact && request.starts_with(rule.start); };
  const auto is_in = [&](const Hazard& hazard) {
    return hazard.protocol == protocol_ && hazard.was_allowed && spells_out(hazard, request);
  };
  if ((protocol_ == Protocol::kwp && request == kwp_standby) ||
      (std::ranges::any_of(rules_, starts) && std::ranges::any_of(hazards, is_in))) {
    rules_.push_back({request, true});
  }
}

/// Whether a rule lets the request through, and the rules name every hazard that it may be.
bool AllowList::admits(const Rules& rules, ByteView request) const {
  const auto permits = [&](const Rule& rule) {
    return rule.exact ? request == rule.start : request.starts_with(rule.start);
  };
  const auto forbids = [&](const Hazard& hazard) {
    const auto lifts = [&](const Rule& rule) {
      return rule.hazard == hazard.name ||
             (hazard.was_allowed && permits(rule) && spells_out(hazard, rule.start));
    };
    return hazard.protocol == protocol_ && may_be(hazard, request) && std::ranges::none_of(rules, lifts);
  };
  return std::ranges::any_of(rules, permits) && std::ranges::none_of(hazards, forbids);
}

/// Whether the request may be one of those that the rules name.
bool AllowList::covers(const Rules& rules, ByteView request) const {
  return std::ranges::any_of(rules, [&](const Rule& rule) {
    if (rule.hazard.empty()) return request.starts_with(rule.start);
    return std::ranges::any_of(hazards, [&](const Hazard& hazard) {
      return hazard.protocol == protocol_ && hazard.name == rule.hazard && may_be(hazard, request);
    });
  });
}

bool AllowList::allows(ByteView request) const {
  if (request.empty()) return false;
  // Padding could turn the service's lone byte into a key.
  if (unlocks_ && byte_at(request, 0) == sid::security_access && !is_seed_request(request)) return false;
  const Bytes loud = audible(protocol_, request);
  return admits(rules_, loud) && !covers(setup_only_, loud) && !is_denied(loud);
}

bool AllowList::allows_step(ByteView request, bool is_given) const {
  if (request.empty() || (!is_given && !board_steps_.contains(Bytes(request)))) return false;
  const Bytes loud = audible(protocol_, request);
  if (is_denied(loud)) return false;
  if (unlocks_ && (is_seed_request(loud) || is_key(loud))) return true;
  return covers(setup_only_, loud) && (admits(setup_only_, loud) || admits(rules_, loud));
}

bool AllowList::has_budget(ByteView request) const {
  const Bytes loud = audible(protocol_, request);
  return std::ranges::any_of(budgeted_, [&](const auto& row) { return covers(row.second, loud); });
}

std::vector<std::string> AllowList::names_of(ByteView request) const {
  std::vector<std::string> names;
  if (request.empty() || is_injection(request)) return names;
  const Bytes loud = audible(protocol_, request);
  const Service service = service_of(protocol_, byte_at(loud, 0));
  const auto* const hazard = std::ranges::find_if(
      hazards, [&](const Hazard& row) { return row.protocol == protocol_ && may_be(row, loud); });
  if (hazard != hazards.end()) {
    names.emplace_back(hazard->name);
  } else if (service.name.empty()) {
    names.push_back(fmt::format("{} {:02X}", other_service, service.id));
  } else if (!service.read_only && service.id != sid::session_control) {
    names.emplace_back(service.name);
  }
  for (const auto& [name, rules] : budgeted_) {
    if (covers(rules, loud) && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

WearGuard AllowList::wear_guard() const {
  const auto list = std::make_shared<const AllowList>(*this);
  return {
      .allows_step = [list](ByteView request, bool is_given) { return list->allows_step(request, is_given); },
      .names_of = [list](ByteView request) { return list->names_of(request); },
      .budgets = budgets_,
      .protocol = protocol_};
}

std::vector<std::string> AllowList::writers_without_budget() const {
  std::set<std::string> names;
  for (const Rules* rules : {&rules_, &setup_only_}) {
    for (const Rule& rule : *rules) {
      const bool erases = std::ranges::any_of(hazards, [&](const Hazard& hazard) {
        return hazard.protocol == protocol_ && hazard.name == "erase-memory" &&
               spells_out(hazard, rule.start);
      });
      const bool writes =
          (protocol_ == Protocol::uds ? uds_writers : kwp_writers).find(rule.start[0]) != ByteView::npos;

      if ((erases || writes) && !has_budget(rule.start)) names.insert(names_of(rule.start).front());
    }
  }
  return {names.begin(), names.end()};
}

// A denied request stays denied with its suppress bit flipped, and so does a denied identifier that
// is read along with others.
bool AllowList::is_denied(ByteView request) const {
  if (denied_.empty()) return false;
  const std::uint8_t service = byte_at(request, 0);
  Bytes quiet(request);
  if (quiet.size() > 1 && has_suppress_bit(protocol_, service)) quiet[1] |= static_cast<char>(suppress_bit);
  if (protocol_ == Protocol::kwp && request == "\x3e\x01") quiet[1] = 2;
  if (denied_.denies(request) || denied_.denies(quiet)) return true;
  for (std::size_t at = 1; service == sid::read_data && at + 2 <= request.size(); at += 2) {
    if (denied_.denies(one_byte(service) + Bytes(request.substr(at, 2)))) return true;
  }
  return false;
}

std::vector<Bytes> AllowList::openings() const {
  std::set<Bytes> starts;
  for (const Rule& rule : rules_) {
    const auto holds = [&](const Rule& kept) {
      return rule.start.starts_with(kept.start) && covers({kept}, rule.start);
    };
    if (std::ranges::none_of(setup_only_, holds)) starts.insert(rule.start);
  }
  return {starts.begin(), starts.end()};
}

}  // namespace feeler
