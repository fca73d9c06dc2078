#include "host/discover/can_sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "transports/can/addressing.hpp"

namespace feeler {
namespace {

/// About a quarter of a bus at 500 kbit/s.
constexpr Duration frame_spacing = 1ms;
constexpr std::size_t frames_between_pace_checks = 48;
constexpr Duration longest_blockage = 3s;
/// How far back the request for a reply is looked for, and in how large a group at first.
constexpr std::size_t longest_lookback = 4096, first_group = 16;
constexpr unsigned most_patience = 4;
/// An ECU that answers more request ids than this probably ignores some of their bits.
constexpr std::ptrdiff_t most_routes_to_one = 4;

std::optional<CanAddress> sender_of_reply(const CanFrame& frame) {
  if (frame.data.empty()) return std::nullopt;
  for (const auto byte : {std::optional<std::uint8_t>(), std::optional(byte_at(frame.data, 0))}) {
    const auto message = isotp::Reassembler({.address = byte}).feed(frame.data).message;
    if (message && answers_presence(*message)) return CanAddress{frame.id, byte};
  }
  return std::nullopt;
}

std::string text_of(const CanAddress& address) {
  return "0x" + address.id.text() + (address.byte ? fmt::format(" (address {:#04x})", *address.byte) : "");
}

}  // namespace

void CanSweep::hear_until(Time until, const std::function<bool()>& is_enough) {
  constexpr unsigned most_overdue = 4096;
  for (unsigned overdue = 0; overdue < most_overdue && !(is_enough && is_enough());) {
    const auto frame = bus_.receive(until);
    if (clock_.now() >= until) ++overdue;
    if (!frame && overdue > 0) return;
    if (!frame) continue;
    used_.insert(frame->id);
    const auto flows = [&](const CanRoute& route) {
      return route.reply.id == frame->id && isotp::decode_flow_control(frame->data, route.reply.byte);
    };
    if (std::ranges::any_of(routes_, flows)) flow_controls_.insert(frame->id);
    const auto sender = sender_of_reply(*frame);
    if (awaits_pace_reply_ && sender == routes_.front().reply) {
      awaits_pace_reply_ = false;
    } else if (sender && !ignored_.contains(*sender)) {
      replies_.insert(*sender);
      unexplained_.insert(*sender);
    }
  }
}

void CanSweep::listen() {
  constexpr Duration step = 100ms;
  const Time start = clock_.now(), end = start + discovery_.listen;
  do {
    discovery_.progress("listening", (clock_.now() - start) / step, discovery_.listen / step);
    hear_until(std::min(end, clock_.now() + step));
  } while (clock_.now() < end && !discovery_.is_stopped);

  constexpr std::size_t most_shown = 12;
  std::string ids;
  std::size_t shown = 0;
  for (const CanId id : used_) {
    if (++shown <= most_shown) ids += " " + id.text();
  }
  discovery_.note(used_.empty()
                      ? "no frame was heard in " + format_duration(discovery_.listen)
                      : fmt::format("the bus uses {}, on which nothing is sent:{}{}",
                                    count_of(used_.size(), "id"), ids, shown > most_shown ? " ..." : ""));
  for (const CanAddress& reply : unexplained_) {
    discovery_.note(fmt::format("an ECU replies to another tester on {}; disconnect that tester to find it",
                                text_of(reply)));
  }
  ignored_.merge(unexplained_);
}

bool CanSweep::may_send(const CanAddress& target) const {
  const auto is_taken = [&](const CanRoute& route) {
    return route.request.id == target.id && (!route.request.byte || !target.byte || route.request == target);
  };
  return !used_.contains(target.id) && !is_functional(target.id) && !is_functional(target.byte) &&
         std::ranges::none_of(routes_, is_taken);
}

void CanSweep::transmit(CanId id, Bytes data) {
  const CanFrame frame{id, std::move(data), frames_.fd, frames_.bit_rate_switch};
  const Time deadline = clock_.now() + longest_blockage;
  while (!used_.contains(id) && (bus_.is_off() || !bus_.send(frame))) {
    if (clock_.now() >= deadline) {
      throw LinkError(fmt::format("no node on {} acknowledges frames", bus_.name()),
                      "check the ECU's power, the bit rate, the wiring and the terminators");
    }
    hear_until(clock_.now() + frame_spacing);
  }
  next_frame_ = std::max(next_frame_, clock_.now() - frame_spacing) + frame_spacing;
}

bool CanSweep::probe(const CanAddress& target) {
  if (!may_send(target)) return false;
  ask_presence(target, padding_);
  return true;
}

void CanSweep::ask_presence(const CanAddress& target, std::optional<std::uint8_t> padding) {
  discovery_.pass(Protocol::uds, presence_request);
  hear_until(next_frame_);
  transmit(target.id, isotp::segment(presence_request, {.address = target.byte, .padding = padding}).front());
}

void CanSweep::await_pace_reply() {
  hear_until(clock_.now() + longest_blockage, [&] { return !awaits_pace_reply_; });
  if (std::exchange(awaits_pace_reply_, false)) checks_pace_ = false;
}

/// An adapter or a gateway may be slower than we are. A known ECU's reply shows that all before it has
/// arrived.
void CanSweep::check_pace() {
  await_pace_reply();
  if (!checks_pace_ || routes_.empty()) return;
  ask_presence(routes_.front().request, routes_.front().padding);
  awaits_pace_reply_ = true;
}

Time CanSweep::reply_deadline() const {
  return std::max(clock_.now(), bus_.drained_at()) + patience_ * discovery_.timeout;
}

bool CanSweep::provokes(Targets group, const CanAddress& reply) {
  replies_.clear();
  bool sent = false;
  for (const CanAddress& target : group) sent = probe(target) || sent;
  if (sent) hear_until(reply_deadline(), [&] { return replies_.contains(reply); });
  return replies_.contains(reply);
}

std::optional<CanAddress> CanSweep::narrow(Targets sent, const CanAddress& reply) {
  Targets group;
  for (std::size_t size = first_group; group.empty() && !sent.empty() && !discovery_.is_stopped; size *= 4) {
    const Targets latest = sent.last(std::min(size, sent.size()));
    if (provokes(latest, reply)) group = latest;
    sent = sent.first(sent.size() - latest.size());
  }
  while (group.size() > 1) {
    const std::size_t half = group.size() / 2;
    group = provokes(group.subspan(half), reply) ? group.subspan(half) : group.first(half);
  }
  return group.empty() ? std::nullopt : std::optional(group.front());
}

/// A route counts if its reply comes twice out of twice, and not in a pause before.
void CanSweep::confirm(const CanAddress& target) {
  const auto heard = [&](bool asks) {
    replies_.clear();
    if (asks) probe(target);
    hear_until(reply_deadline());
    return replies_;
  };
  if (!heard(false).empty()) {
    for (const CanAddress& unasked : heard(false)) ignored_.insert(unasked);
  }
  const std::set<CanAddress> first = heard(true);
  for (const CanAddress& reply : heard(true)) {
    if (!first.contains(reply)) continue;
    routes_.push_back({target, reply, padding_});
    unexplained_.erase(reply);
    discovery_.note(fmt::format("{} is answered on {}", text_of(target), text_of(reply)));
    if (std::ranges::count(routes_, reply, &CanRoute::reply) == most_routes_to_one) ignored_.insert(reply);
  }
}

void CanSweep::explain_replies(Targets sent) {
  if (unexplained_.empty()) return;
  await_pace_reply();
  hear_until(reply_deadline());
  while (!unexplained_.empty() && !discovery_.is_stopped) {
    const CanAddress reply = *unexplained_.begin();
    // A lost frame, or a reply that is slower than the timeout, leads the search astray.
    for (patience_ = 1;
         unexplained_.contains(reply) && !ignored_.contains(reply) && patience_ <= most_patience;
         patience_ *= 2) {
      if (const auto target = narrow(sent.last(std::min(sent.size(), longest_lookback)), reply))
        confirm(*target);
    }
    patience_ = 1;
    if (unexplained_.erase(reply) == 0) continue;
    ignored_.insert(reply);
    if (std::ranges::count(routes_, reply, &CanRoute::reply) > 0 || discovery_.is_stopped) continue;
    discovery_.note(
        fmt::format("a reply came on {}, but no request brings it reliably; if that ECU is slow, "
                    "raise --timeout",
                    text_of(reply)));
  }
}

void CanSweep::sweep(const std::string& stage, const std::vector<CanAddress>& targets,
                     std::optional<std::uint8_t> padding) {
  padding_ = padding;
  const Targets all(targets);
  for (std::size_t done = 0; done < all.size() && !discovery_.is_stopped;) {
    discovery_.progress(stage, done, all.size());
    probe(all[done++]);
    if (done % frames_between_pace_checks == 0) check_pace();
    if (done == all.size()) {
      await_pace_reply();
      hear_until(reply_deadline());
    }
    explain_replies(all.first(done));
  }
}

/// An ECU ignores a first frame on a broadcast id. The request is never finished.
bool CanSweep::takes_long_requests(const CanRoute& route) {
  const Bytes request(2 * classic_frame_size, static_cast<char>(sid::tester_present));
  flow_controls_.clear();
  discovery_.pass(Protocol::uds, request);
  transmit(route.request.id, isotp::segment(request, {.address = route.request.byte}).front());
  hear_until(reply_deadline(), [&] { return flow_controls_.contains(route.reply.id); });
  return flow_controls_.contains(route.reply.id);
}

std::vector<CanRoute> CanSweep::conclude(bool has_link) {
  std::map<CanAddress, std::vector<CanRoute>> by_reply;
  std::set<CanAddress> broadcasts;
  for (const CanRoute& route : routes_) {
    if (used_.contains(route.request.id)) {
      discovery_.note(text_of(route.request) + " has since been used by another node, and is left out");
    } else if (std::ranges::count(routes_, route.request, &CanRoute::request) == 1) {
      by_reply[route.reply].push_back(route);
    } else if (broadcasts.insert(route.request).second) {
      discovery_.note(text_of(route.request) + " is a broadcast, which several ECUs answer, and is left out");
    }
  }
  std::vector<CanRoute> ecus;
  for (const auto& [reply, routes] : by_reply) {
    const auto physical =
        routes.size() == 1 || !has_link
            ? routes.end()
            : std::ranges::find_if(routes, [&](const CanRoute& one) { return takes_long_requests(one); });
    ecus.push_back(physical != routes.end() ? *physical : routes.front());
  }
  return ecus;
}

}  // namespace feeler
