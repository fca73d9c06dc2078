#include "host/formats/corpus/tcp_streams.hpp"

#include <fmt/core.h>

#include "base/endian.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/byte_reader.hpp"
#include "host/formats/corpus/limits.hpp"

namespace feeler {
namespace {

constexpr unsigned tcp_protocol = 6;
/// With this many segments waiting behind a gap, the missing one was not captured.
constexpr std::size_t most_early_segments = 64;
constexpr std::size_t early_overhead = 128;  ///< bytes of bookkeeping for a segment that waits

struct IpPacket {
  ByteView addresses;  ///< source, then destination
  ByteView tcp;
  bool fragment = false;
};

std::optional<IpPacket> parse_ipv4(ByteView packet) {
  const std::size_t header = (byte_at(packet, 0) & 15) * 4;
  const auto size = big_endian<std::uint16_t>(packet, 2);
  if (size != 0) packet = packet.substr(0, size);  // 0 under segmentation offload
  if (header < 20 || packet.size() < header || byte_at(packet, 9) != tcp_protocol) return std::nullopt;
  const auto fragment = big_endian<std::uint16_t>(packet, 6);
  if ((fragment & 0x1fff) != 0) return std::nullopt;
  return IpPacket{packet.substr(12, 8), packet.substr(header), (fragment & 0x2000) != 0};
}

std::optional<IpPacket> parse_ipv6(ByteView packet) {
  constexpr unsigned hop_by_hop = 0, routing = 43, destination_options = 60;
  const auto size = big_endian<std::uint16_t>(packet, 4);
  ByteView rest = packet.substr(40, size != 0 ? size : ByteView::npos);
  unsigned next = byte_at(packet, 6);
  while ((next == hop_by_hop || next == routing || next == destination_options) && rest.size() >= 8) {
    next = byte_at(rest, 0);
    rest.remove_prefix(std::min<std::size_t>(rest.size(), (byte_at(rest, 1) + 1) * 8));
  }
  if (next != tcp_protocol) return std::nullopt;
  return IpPacket{packet.substr(8, 32), rest};
}

std::optional<IpPacket> parse_ip(ByteView packet) {
  if (packet.size() < 40) return std::nullopt;
  const unsigned version = byte_at(packet, 0) >> 4;
  return version == 4 ? parse_ipv4(packet) : version == 6 ? parse_ipv6(packet) : std::nullopt;
}

/// A version, its inverse, and the high byte of a payload type, as far as the bytes go.
bool may_start_doip(ByteView bytes) {
  const unsigned version = byte_at(bytes, 0);
  return ((version >= 1 && version <= 4) || version == 0xff) &&
         (bytes.size() < 2 || (version ^ byte_at(bytes, 1)) == 0xff) &&
         (bytes.size() < 3 || (byte_at(bytes, 2) & 0x3f) == 0 || byte_at(bytes, 2) >= 0xf0);
}

}  // namespace

struct TcpStreams::Segment {
  Bytes key;
  bool to_standard_port = false;
  bool syn = false;
  std::uint32_t sequence = 0;  ///< of the first byte of data
  ByteView data;
  Duration time{};
};

void TcpStreams::add(ByteView packet, Duration time, Requests& requests) {
  const auto ip = parse_ip(packet);
  if (!ip || ip->tcp.size() < 20) return;
  const std::size_t header = (byte_at(ip->tcp, 12) >> 4) * 4;
  const unsigned flags = byte_at(ip->tcp, 13);
  const bool syn = (flags & 2) != 0;
  const bool fin = (flags & 1) != 0;
  const bool reset = (flags & 4) != 0;
  if (header < 20 || header > ip->tcp.size() || (header == ip->tcp.size() && !syn && !fin && !reset)) return;
  const Segment segment{.key = Bytes(ip->addresses).append(ip->tcp.substr(0, 4)),
                        .to_standard_port = big_endian<std::uint16_t>(ip->tcp, 2) == doip::standard_port,
                        .syn = syn,
                        .sequence = big_endian<std::uint32_t>(ip->tcp, 4) + (syn ? 1 : 0),
                        .data = reset ? ByteView() : ip->tcp.substr(header),
                        .time = time};
  Flow* flow = flow_of(segment, requests);
  if (flow == nullptr) return;
  if (ip->fragment) file_.warn("IP fragments are not joined, so the rest of this segment is missing");
  held_ -= flow->held();
  accept(*flow, segment, requests);
  // What still waits when the connection ends should not fall behind later connections.
  while ((fin || reset) && !flow->early.empty()) skip_gap(*flow, requests);
  held_ += flow->held();
  while (flows_.size() > corpus_limits::tcp_streams || held_ > corpus_limits::tcp_held_bytes)
    close(flows_.begin(), requests);
}

TcpStreams::Flow* TcpStreams::flow_of(const Segment& segment, Requests& requests) {
  if (const auto known = by_key_.find(segment.key); known != by_key_.end()) {
    const auto flow = known->second;
    if (!segment.syn || flow->opening == segment.sequence) {
      flows_.splice(flows_.end(), flows_, flow);
      return &*flow;
    }
    close(flow, requests);  // a new connection between the same ports
  }
  if (!segment.syn && (segment.data.empty() || !(segment.to_standard_port || may_start_doip(segment.data))))
    return nullptr;
  flows_.push_back(
      {.key = segment.key, .to_standard_port = segment.to_standard_port, .next_sequence = segment.sequence});
  by_key_[segment.key] = std::prev(flows_.end());
  if (segment.syn) flows_.back().opening = segment.sequence;
  return &flows_.back();
}

void TcpStreams::accept(Flow& flow, const Segment& segment, Requests& requests) {
  flow.time = segment.time;
  const std::int64_t ahead = static_cast<std::int32_t>(segment.sequence - flow.next_sequence);
  if (segment.data.empty()) return;
  if (ahead > 0) {
    Bytes& waiting = flow.early[flow.position + ahead];
    if (waiting.empty()) flow.early_bytes += early_overhead;
    if (segment.data.size() > waiting.size()) {
      flow.early_bytes += segment.data.size() - waiting.size();
      waiting = segment.data;
    }
    if (flow.early.size() > most_early_segments) skip_gap(flow, requests);
    return;
  }
  const auto known = static_cast<std::size_t>(-ahead);
  if (known < segment.data.size()) {
    deliver(flow, segment.data.substr(known), requests);
    deliver_early(flow, requests);
  } else if (known > flow.position && flow.carried_doip) {
    file_.warn("left out a TCP segment that comes before the first one captured");
  }
}

void TcpStreams::deliver(Flow& flow, ByteView bytes, Requests& requests) {
  flow.position += bytes.size();
  flow.next_sequence += bytes.size();
  if (!flow.decoder && may_start_doip(bytes)) flow.decoder.emplace(corpus_limits::message_bytes);
  if (!flow.decoder) {
    if (flow.to_standard_port || flow.carried_doip)
      file_.warn("left out TCP data that does not start with a DoIP header");
    return;
  }
  flow.decoder->feed(bytes);
  // The decoder would look for headers inside the data that follows a bad one.
  for (auto message = flow.decoder->next(); message && flow.decoder->skipped() == 0;
       message = flow.decoder->next()) {
    flow.carried_doip = true;
    requests.add(*message, flow.to_standard_port, flow.time);
  }
  const bool lost = flow.decoder->skipped() > 0;
  if (lost && (flow.carried_doip || flow.to_standard_port)) {
    file_.warn(fmt::format("left out TCP data that is not a DoIP message of up to {} bytes",
                           format_count(corpus_limits::message_bytes)));
  }
  if (lost || flow.decoder->pending() == 0) flow.decoder.reset();
}

void TcpStreams::deliver_early(Flow& flow, Requests& requests) {
  while (!flow.early.empty() && flow.early.begin()->first <= flow.position) {
    const auto waiting = flow.early.extract(flow.early.begin());
    flow.early_bytes -= early_overhead + waiting.mapped().size();
    const std::uint64_t known = flow.position - waiting.key();
    if (known < waiting.mapped().size()) deliver(flow, ByteView(waiting.mapped()).substr(known), requests);
  }
}

void TcpStreams::skip_gap(Flow& flow, Requests& requests) {
  const std::uint64_t missing = flow.early.begin()->first - flow.position;
  if (flow.carried_doip || flow.to_standard_port) {
    file_.warn(
        fmt::format("{} of a DoIP stream before this packet were not captured", count_of(missing, "byte")));
  }
  flow.position += missing;
  flow.next_sequence += missing;
  flow.decoder.reset();
  deliver_early(flow, requests);
}

void TcpStreams::close(std::list<Flow>::iterator flow, Requests& requests) {
  held_ -= flow->held();
  while (!flow->early.empty()) skip_gap(*flow, requests);
  if (flow->decoder && (flow->carried_doip || flow->to_standard_port))
    file_.warn("left out a DoIP message that its stream ends inside");
  by_key_.erase(flow->key);
  flows_.erase(flow);
}

void TcpStreams::finish(Requests& requests) {
  while (!flows_.empty()) close(flows_.begin(), requests);
}

}  // namespace feeler
