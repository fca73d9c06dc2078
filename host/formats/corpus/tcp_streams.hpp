// Finds DoIP messages in captured IP packets: puts each TCP stream in order, once.
#pragma once

#include <list>

#include "host/formats/corpus/requests.hpp"

namespace feeler {

class TcpStreams {
 public:
  explicit TcpStreams(LogFile& file) : file_(file) {}

  /// Takes an IPv4 or IPv6 packet, and ignores all but TCP.
  void add(ByteView packet, Duration time, Requests& requests);
  /// Gives up on segments that never came.
  void finish(Requests& requests);

 private:
  /// One direction of a connection.
  struct Flow {
    Bytes key;  ///< addresses and ports
    bool to_standard_port = false;
    std::optional<std::uint32_t> opening;  ///< the SYN's sequence number
    std::uint32_t next_sequence = 0;
    std::uint64_t position = 0;            ///< of next_sequence, without wrapping
    std::map<std::uint64_t, Bytes> early;  ///< by position
    std::size_t early_bytes = 0;
    std::optional<doip::Decoder> decoder;  ///< while the stream is at a known place in DoIP
    bool carried_doip = false;
    Duration time{};

    std::size_t held() const { return early_bytes + (decoder ? decoder->pending() : 0); }
  };
  struct Segment;

  Flow* flow_of(const Segment& segment, Requests& requests);
  void accept(Flow& flow, const Segment& segment, Requests& requests);
  void deliver(Flow& flow, ByteView bytes, Requests& requests);
  void deliver_early(Flow& flow, Requests& requests);
  void skip_gap(Flow& flow, Requests& requests);
  void close(std::list<Flow>::iterator flow, Requests& requests);

  LogFile& file_;
  std::list<Flow> flows_;  ///< the least recently used first
  std::map<Bytes, std::list<Flow>::iterator> by_key_;
  std::size_t held_ = 0;
};

}  // namespace feeler
