// ECUs on a CAN bus in simulated time, and the campaigns and scans that run on them.
#pragma once

#include <list>

#include "host/campaign/campaign.hpp"
#include "host/discover/borrowed.hpp"
#include "host/scan/scan.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/buses/node.hpp"
#include "transports/can/isotp_channel.hpp"

namespace feeler::test {

/// The server of boards/ecu behind ISO-TP. It sends a long reply whole at the first flow control.
struct CanEcu {
  CanId tx{0x7E0}, rx{0x7E8};
  std::optional<std::uint8_t> tx_address{}, rx_address{};
  std::optional<CanId> broadcast{};  ///< on which it takes single frames too
  std::optional<bool> wants_padding{};
  Duration delay = 5ms;
  Duration deaf_after_broken_frame{};
  bool has_frame_bug = false;
  std::function<std::optional<Bytes>(const Bytes&)> answer{};  ///< in place of the server

  uds_server server{};
  isotp::Reassembler reassembler{};
  std::vector<Bytes> requests{}, replies{}, unsent{};
  bool faulted = false;
  Time deaf_until{};

  void boot() {
    faulted = false;
    server = {.send =
                  [](void* user, const std::uint8_t* data, std::size_t size) {
                    static_cast<CanEcu*>(user)->replies.emplace_back(view_of(data, size));
                  },
              .peek = [](void* user, std::uint32_t address) -> std::uint8_t {
                static_cast<CanEcu*>(user)->faulted |= address < UDS_RAM_START;
                return 0;
              },
              .user = this};
    reassembler = isotp::Reassembler({.address = tx_address, .max_message = UDS_MAX_MESSAGE});
  }

  void hear(const CanFrame& frame, Node& host, Time now) {
    if (frame.id != tx && (frame.id != broadcast || byte_at(frame.data, 0) >> 4 != 0)) return;
    if (now < deaf_until || (wants_padding && *wants_padding != (frame.data.size() == 8))) return;
    const isotp::Format format{.address = rx_address, .padding = 0xAA};
    if (has_frame_bug) uds_count_frame(&server, data_of(frame.data), frame.data.size());
    if (isotp::decode_flow_control(frame.data, tx_address)) {
      for (const Bytes& data : std::exchange(unsent, {})) host.deliver({rx, data}, delay);
    }
    const auto step = reassembler.feed(frame.data);
    if (step.fault != isotp::Fault::none) deaf_until = now + deaf_after_broken_frame;
    if (step.reply) host.deliver({rx, encode(isotp::FlowControl{*step.reply}, format)}, delay);
    if (step.message) handle(*step.message, now);
    for (const Bytes& reply : std::exchange(replies, {})) {
      if (faulted) break;
      unsent = isotp::segment(reply, format);
      host.deliver({rx, unsent.front()}, delay);
      unsent.erase(unsent.begin());
    }
    if (faulted) boot();
  }

  void handle(const Bytes& request, Time now) {
    requests.push_back(request);
    if (!answer) return uds_handle(&server, data_of(request), request.size(), now.time_since_epoch() / 1ms);
    if (const auto reply = answer(request)) replies.push_back(*reply);
  }
};

struct CanBench {
  CanBench() {
    host.on_send = [this](const CanFrame& frame) {
      for (CanEcu& ecu : ecus) ecu.hear(frame, host, clock.now());
    };
  }

  CanEcu& add(const CanEcu& ecu) {
    ecus.push_back(ecu);
    ecus.back().boot();
    return ecus.back();
  }

  /// A node that sends on this id from `start` on, whenever `is_up`.
  void add_cyclic(CanId id, Duration period, Duration start = 0s, const std::function<bool()>& is_up = {}) {
    tasks.push_back(clock.spawn([=, this] {
      for (clock.sleep_for(start);; clock.sleep_for(period)) {
        if (!is_up || is_up()) host.deliver({id, hex("11 22 33")});
      }
    }));
  }

  std::unique_ptr<CanBus> bus() { return std::make_unique<BorrowedBus>(host); }

  SimulatedClock clock;
  Node host{clock};
  std::list<CanEcu> ecus;
  std::vector<Task> tasks;
};

/// As a board file would make it.
inline DeviceConfig device_for(DiagnosticConfig config, LinkOpener open) {
  config.info.explores_sessions = config.sessions.empty();
  if (config.sessions.empty()) config.sessions = sessions_allowed_by(config.allowed);
  return {.name = "ecu",
          .open_link = std::move(open),
          .make_dialect =
              [config](const DialectServices& services) { return make_diagnostic_dialect(services, config); },
          .allows = [allowed = config.allowed](ByteView request) { return allowed.allows(request); },
          .wear = config.allowed.wear_guard()};
}

/// As `feeler scan --time`. If it is `killed`, it saves nothing at its end.
inline ScanReport scan_for(Clock& clock, const DeviceConfig& board, const Path& folder, Duration limit,
                           const ScanOptions& options = {}, bool killed = false) {
  CampaignStore store(folder);
  Scan scan(clock, board, store, options);
  {
    Task running = clock.spawn([&] { scan.run(); });
    for (const Time end = clock.now() + limit; !running.done() && clock.now() < end;)
      clock.sleep_for(limit / 1000);
    scan.stop();
    if (running.done() || !killed) running.join();
  }
  if (!scan.has_begun()) return {};
  if (!killed) scan.save();
  return scan.report();
}

struct Fuzzed {
  std::vector<Finding> findings;
  DiagnosticMap map;
};

/// As `feeler fuzz --findings 1`.
inline Fuzzed fuzz_for(Clock& clock, const DeviceConfig& board, const Path& folder, CampaignLimits limits,
                       const std::string& prefix = "") {
  CampaignStore store(folder);
  limits.findings = 1;
  Campaign campaign(clock, store, {.search = {.prefix = prefix, .seed = 1}, .limits = limits});
  campaign.add_board(board);
  campaign.run();
  Fuzzed fuzzed;
  for (const StoredFinding& stored : store.findings()) fuzzed.findings.push_back(stored.finding);
  if (const auto* map = campaign.strategy()->diagnostic_map()) fuzzed.map = *map;
  return fuzzed;
}

/// Such as "1001 1003 1917!", where ! is blocked and ? is present.
inline std::string items_of(const SessionMap& session, ByteView service) {
  std::string text;
  for (const auto& [key, entry] : session.entries) {
    if (key.size() == 1 || !key.starts_with(service)) continue;
    text += (text.empty() ? "" : " ") + to_hex(key);
    if (entry.access != MapEntry::Access::accepted)
      text += entry.access == MapEntry::Access::blocked ? "!" : "?";
  }
  return text;
}

}  // namespace feeler::test
