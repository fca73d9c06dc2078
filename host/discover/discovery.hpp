// What every search for ECUs is given, and what it finds. The only requests are "tester present" and,
// to an ECU that has answered that, a read of its VIN.
#pragma once

#include "base/clock.hpp"
#include "base/ranges.hpp"
#include "host/core/diagnostics.hpp"
#include "transports/link.hpp"

namespace feeler {

struct FoundEcu {
  std::string name;  ///< "ecu-7e0"
  /// Those of [link] that reach it, with numbers in hex.
  std::vector<std::pair<std::string, std::string>> keys;
  std::string address{};  ///< replaces the one in the URL, unless it is empty
  Protocol protocol = Protocol::uds;
  Bytes vin{};

  /// "tx=0x7e0 rx=0x7e8".
  std::string where() const;
  /// Empty if it has no such key.
  std::string value_of(const std::string& key) const;
};

struct Discovery {
  Clock& clock;
  Duration listen = 2s;
  Duration timeout = 500ms;              ///< for a reply
  Duration spacing{};                    ///< the guard's least time from one request to the next
  std::optional<Ranges> addresses{};     ///< to try in place of the usual ones
  std::optional<Ranges> extended_ids{};  ///< likewise, the CAN ids to try with extended addressing
  /// The guard.
  std::function<bool(Protocol, ByteView)> allows = [](Protocol, ByteView) { return true; };

  std::function<void(const std::string&)> note = [](const std::string&) {};
  std::function<void(const std::string& stage, std::uint64_t done, std::uint64_t total)> progress =
      [](const std::string&, std::uint64_t, std::uint64_t) {};
  bool is_stopped = false;

  std::vector<FoundEcu> found{};
  std::uint64_t requests = 0;
  Time next_request{};

  /// The last call before a request goes. Throws UsageError if the guard refuses it.
  void pass(Protocol protocol, ByteView request);
  /// The final reply, or nothing after silence.
  std::optional<Bytes> ask(Channel& channel, Protocol protocol, ByteView request);
  /// Learns the ECU's protocol and VIN, and adds it to those found.
  void add(FoundEcu ecu, Channel& channel);
};

/// "Tester present" as UDS has it. A KWP2000 unit accepts or refuses it, and either shows that it is there.
inline constexpr ByteView presence_request{"\x3e\x00", 2};
bool answers_presence(ByteView reply);

}  // namespace feeler
