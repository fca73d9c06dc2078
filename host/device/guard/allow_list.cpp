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

/// Requests that can brick a unit or fire a charge.
struct Hazard {
  Protocol protocol;
  std::string_view name;
  ByteView start;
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
};

/// A request that is cut short counts: a careless ECU reads on into padding, or an earlier request.
bool may_be(const Hazard& hazard, ByteView request) {
  const std::size_t size = std::min(hazard.start.size(), request.size());
  Bytes start(request.substr(0, size));
  // Stopping a routine or asking for its results is as untested as the rest of the ECU.
  if (size > 1 && byte_at(start, 0) == sid::routine_control) start[1] = 1;
  return hazard.start.starts_with(start);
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
  for (const char session : kwp ? "\x81\x89\x92"sv : "\x01\x03"sv) {
    rules_.push_back({one_byte(sid::session_control) + session, kwp});
  }
}

void AllowList::allow(const std::string& entry) {
  const auto is_named = [&](const Hazard& hazard) {
    return hazard.protocol == protocol_ && hazard.name == entry;
  };
  if (std::ranges::any_of(hazards, is_named)) {
    hazards_allowed_.push_back(entry);
    for (const Hazard& hazard : hazards) {
      if (is_named(hazard)) rules_.push_back({Bytes(hazard.start)});
    }
    return;
  }
  const Bytes start = start_of(protocol_, entry, entry.substr(0, entry.find(' ')));
  for (const Hazard& hazard : hazards) {
    if (hazard.protocol == protocol_ && start.starts_with(hazard.start)) {
      throw UsageError(
          fmt::format("{} can do lasting harm, and is allowed only by its own name", quote(entry)),
          fmt::format("write \"{}\"", hazard.name));
    }
  }
  rules_.push_back({start});
}

bool AllowList::allows(ByteView request) const {
  if (request.empty()) return false;
  const Bytes loud = audible(protocol_, request);
  const auto forbids = [&](const Hazard& hazard) {
    return hazard.protocol == protocol_ && may_be(hazard, loud) &&
           std::ranges::find(hazards_allowed_, hazard.name) == hazards_allowed_.end();
  };
  const auto permits = [&](const Rule& rule) {
    return rule.exact ? loud == rule.start : loud.starts_with(rule.start);
  };
  return std::ranges::any_of(rules_, permits) && std::ranges::none_of(hazards, forbids) && !is_denied(loud);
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
  for (const Rule& rule : rules_) starts.insert(rule.start);
  return {starts.begin(), starts.end()};
}

}  // namespace feeler
