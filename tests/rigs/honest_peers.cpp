#include "tests/rigs/honest_peers.hpp"

#include <array>
#include <utility>

#include "feeler/shim.h"
#include "host/device/console/console.hpp"
#include "host/device/diagnostic/diagnostic.hpp"
#include "host/device/shim/frames.hpp"
#include "host/device/shim/shim_dialect.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "transports/can/isotp_channel.hpp"
#include "transports/can/slcan.hpp"
#include "transports/doip/channel.hpp"
#include "transports/elm327/channel.hpp"
#include "transports/kline/channel.hpp"
#include "transports/rfc2217/stream.hpp"
#include "transports/rfc2217/telnet.hpp"

namespace feeler::test {
namespace {

using Port = std::unique_ptr<Stream>;

struct LoneShim {
  LoneShim() { feeler_shim_init(&shim, &config); }

  Words answer(ByteView heard) {
    feeler_shim_feed(&shim, data_of(heard), heard.size());
    while (feeler_shim_poll(&shim) != 0) {
    }
    Words words;
    for (auto& segment : shim::FrameDecoder().feed(std::exchange(written, {})))
      words.payloads.push_back(std::move(segment.bytes));
    return words;
  }

  Bytes written;
  std::array<std::uint8_t, FEELER_SHIM_MEMORY(64, 4)> memory{};
  feeler_record record{};
  feeler_shim_config config{
      .write = [](void* self, const std::uint8_t* bytes,
                  std::size_t size) { static_cast<LoneShim*>(self)->written += view_of(bytes, size); },
      .user = this,
      .memory = memory.data(),
      .memory_size = memory.size(),
      .in_flight = 4,
      .record = &record,
      .run = [](void*, const std::uint8_t*, std::size_t) { return feeler_complete(); }};
  feeler_shim shim{};
};

HonestPeer shim_peer() {
  return {.answer = [shim = std::make_shared<LoneShim>()](ByteView heard) { return shim->answer(heard); },
          .frame = shim::encode_frame,
          .link = [](Clock&, Port port) { return port; },
          .dialect = [](const DialectServices& services) { return make_shim_dialect(services); },
          .valid = "ok"};
}

HonestPeer rfc2217_peer() {
  constexpr std::uint8_t com_port = 44, set_baud = 1, from_server = 100;
  HonestPeer peer = shim_peer();
  peer.answer = [board = peer.answer](ByteView heard) {
    const auto parts = telnet::Decoder().feed(heard);
    Words words = board(parts.data);
    for (const auto& [verb, option, parameters] : parts.commands) {
      if (verb == telnet::will) words.before += encode(telnet::Command{telnet::do_, option});
      if (option == com_port && parameters.starts_with(one_byte(set_baud)))
        words.before +=
            encode(telnet::Command{verb, option, one_byte(set_baud + from_server) + parameters.substr(1)});
    }
    return words;
  };
  peer.frame = [](ByteView payload) { return telnet::escape_data(shim::encode_frame(payload)); };
  peer.link = [](Clock& clock, Port port) { return open_rfc2217(clock, std::move(port), {}); };
  return peer;
}

/// Accepts session control, tester present and reading by identifier.
Bytes ecu_reply(ByteView request) {
  const unsigned service = request.empty() ? 0 : byte_at(request, 0);
  if (service != 0x10 && service != 0x3E && service != 0x22 && service != 0x81)
    return hex("7F") + one_byte(service) + hex("11");
  return one_byte(service + 0x40) + Bytes(request.substr(1, 2));
}

Bytes single_frame(const Bytes& message) { return one_byte(message.size()) + message; }

HonestPeer ecu_peer(Protocol protocol) {
  DiagnosticConfig config{.allowed = AllowList(protocol), .pending_limit = 5s};
  config.sessions = sessions_allowed_by(config.allowed);
  return {.dialect =
              [config](const DialectServices& services) { return make_diagnostic_dialect(services, config); },
          .valid = hex("22 01")};
}

/// The host writes whole lines.
std::string_view line_in(ByteView heard) { return heard.substr(0, heard.find('\r')); }

HonestPeer slcan_peer() {
  HonestPeer peer = ecu_peer(Protocol::uds);
  peer.answer = [](ByteView heard) -> Words {
    const auto frame = from_slcan(line_in(heard));
    if (!frame) return {.before = "\r"};
    const unsigned first = byte_at(frame->data, 0);
    if (first >> 4 == 1) return {.payloads = {hex("30 00 00")}};
    if (first >> 4 == 3) return {};
    return {.payloads = {single_frame(ecu_reply(frame->data.substr(1, first)))}};
  };
  peer.frame = [](ByteView data) { return to_slcan({{0x7E8}, Bytes(data.substr(0, 8))}) + '\r'; };
  peer.link = [](Clock& clock, Port port) {
    return open_isotp(clock, open_slcan(clock, std::move(port), {}), {.tx = {0x7E0}, .rx = {0x7E8}});
  };
  return peer;
}

/// A payload is the type, and then what follows the header.
HonestPeer doip_peer() {
  HonestPeer peer = ecu_peer(Protocol::uds);
  peer.answer = [](ByteView heard) -> Words {
    const ByteView type = heard.substr(2, 2);
    if (type == hex("00 05")) return {.payloads = {hex("00 06  0E 00 10 01 10 00 00 00 00")}};
    if (type != hex("80 01")) return {};
    return {
        .payloads = {hex("80 02  10 01 0E 00 00"), hex("80 01  10 01 0E 00") + ecu_reply(heard.substr(12))}};
  };
  peer.frame = [](ByteView payload) {
    if (payload.size() < 2) return Bytes();
    const auto type = static_cast<doip::Type>(byte_at(payload, 0) << 8 | byte_at(payload, 1));
    return encode(doip::Message{type, Bytes(payload.substr(2))});
  };
  peer.link = [](Clock& clock, Port port) { return open_doip(clock, std::move(port), {.target = 0x1001}); };
  return peer;
}

Bytes kline_frame(ByteView data) {
  if (data.empty()) return {};
  return encode(kline::Frame{kline::Addresses{0xF1, 0x10}, Bytes(data.substr(0, kline::max_data))});
}

HonestPeer kline_peer() {
  HonestPeer peer = ecu_peer(Protocol::kwp);
  peer.answer = [request = Bytes()](ByteView heard) mutable -> Words {
    request += heard;
    const auto frames = kline::decode(request);
    if (frames || request.size() > kline::max_data) request.clear();
    return frames ? Words{.payloads = {ecu_reply(frames->front().data)}} : Words{};
  };
  peer.frame = kline_frame;
  peer.link = [](Clock& clock, Port port) {
    return open_kline(clock, std::move(port), {.addresses = {0x10}, .echo = false});
  };
  return peer;
}

HonestPeer elm327_peer(Protocol protocol, Bytes (*wrap)(const Bytes& reply)) {
  HonestPeer peer = ecu_peer(protocol);
  peer.answer = [wrap](ByteView heard) -> Words {
    if (heard.starts_with("AT")) return {.before = heard.starts_with("ATZ") ? "ELM327 v1.5\r>" : "OK\r>"};
    const auto request = from_hex(line_in(heard));
    if (!request || request->empty()) return {};
    return {.payloads = {wrap(ecu_reply(*request))}, .after = ">"};
  };
  return peer;
}

HonestPeer elm327_can_peer() {
  HonestPeer peer = elm327_peer(Protocol::uds, single_frame);
  peer.frame = [](ByteView data) { return "7E8" + to_hex(data) + '\r'; };
  peer.link = [](Clock& clock, Port port) {
    return open_elm327(clock, std::move(port), Elm327CanSettings{});
  };
  return peer;
}

HonestPeer elm327_kline_peer() {
  HonestPeer peer = elm327_peer(Protocol::kwp, [](const Bytes& reply) { return reply; });
  peer.frame = [](ByteView data) { return to_hex(kline_frame(data)) + '\r'; };
  peer.link = [](Clock& clock, Port port) {
    return open_elm327(clock, std::move(port), Elm327KlineSettings{.addresses = {0x10}});
  };
  return peer;
}

HonestPeer console_peer() {
  const ConsoleConfig config{.complete = {Pattern("done")},
                             .incorrect = {Pattern("error")},
                             .crash = {Pattern("pc=(\\w+)")},
                             .banner = {Pattern("Boot")},
                             .ignore = {Pattern("^tick")}};
  return {
      .answer =
          [](ByteView heard) {
            return heard == "\r" ? Words{"\r\n", {"done\r\n"}, "=> "} : Words{.before = Bytes(heard)};
          },
      .link = [](Clock&, Port port) { return port; },
      .dialect = [config](const DialectServices& services) { return make_console_dialect(services, config); },
      .valid = "help"};
}

}  // namespace

const std::map<std::string, HonestPeer (*)()>& honest_peers() {
  static const std::map<std::string, HonestPeer (*)()> peers{
      {"shim", shim_peer},   {"rfc2217", rfc2217_peer},       {"slcan", slcan_peer},
      {"doip", doip_peer},   {"elm327-can", elm327_can_peer}, {"elm327-kline", elm327_kline_peer},
      {"kline", kline_peer}, {"console", console_peer}};
  return peers;
}

}  // namespace feeler::test
