// Finds which request ids are answered on a CAN bus, and on which ids.
//
// A reply does not say which request caused it, and waiting after each id would take half an hour. So
// requests go out at a steady rate, and when a reply comes, the latest ones are sent again in ever smaller
// groups until one is left.
#pragma once

#include <map>
#include <set>
#include <span>

#include "host/discover/discovery.hpp"
#include "transports/can/isotp_channel.hpp"

namespace feeler {

/// One direction of a connection.
struct CanAddress {
  CanId id;
  std::optional<std::uint8_t> byte{};  ///< the first of each frame, under extended addressing

  auto operator<=>(const CanAddress&) const = default;
};

struct CanRoute {
  CanAddress request, reply;
  std::optional<std::uint8_t> padding;
};

class CanSweep {
 public:
  /// `frames` says whether they are CAN FD.
  CanSweep(Discovery& discovery, CanBus& bus, const IsoTpSettings& frames)
      : discovery_(discovery), clock_(discovery.clock), bus_(bus), frames_(frames) {}

  /// Learns the ids that are in use. Nothing is ever sent on one that has been heard, now or later.
  void listen();
  void sweep(const std::string& stage, const std::vector<CanAddress>& targets,
             std::optional<std::uint8_t> padding);
  /// One for each ECU. Broadcast ids are left out, with a note.
  std::vector<CanRoute> conclude(bool has_link = true);

 private:
  using Targets = std::span<const CanAddress>;

  bool may_send(const CanAddress& target) const;
  void transmit(CanId id, Bytes data);
  bool probe(const CanAddress& target);
  void ask_presence(const CanAddress& target, std::optional<std::uint8_t> padding);
  void check_pace();
  void await_pace_reply();
  void hear_until(Time until, const std::function<bool()>& is_enough = {});
  Time reply_deadline() const;
  bool provokes(Targets group, const CanAddress& reply);
  std::optional<CanAddress> narrow(Targets sent, const CanAddress& reply);
  void confirm(const CanAddress& target);
  void explain_replies(Targets sent);
  bool takes_long_requests(const CanRoute& route);

  Discovery& discovery_;
  Clock& clock_;
  CanBus& bus_;
  IsoTpSettings frames_;
  std::optional<std::uint8_t> padding_;
  unsigned patience_ = 1;
  Time next_frame_{};
  bool checks_pace_ = true, awaits_pace_reply_ = false;

  std::set<CanId> used_;
  std::set<CanAddress> replies_;      ///< heard since the last test began
  std::set<CanAddress> unexplained_;  ///< heard, and not yet traced to a request
  std::set<CanAddress> ignored_;
  std::set<CanId> flow_controls_;
  std::vector<CanRoute> routes_;
};

}  // namespace feeler
