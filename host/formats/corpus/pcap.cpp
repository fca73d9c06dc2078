// libpcap reads the records of pcap and pcapng. This takes the link layer off each packet.
#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/endian.hpp"
#include "host/formats/corpus/logs.hpp"
#include "host/formats/corpus/tcp_streams.hpp"

namespace feeler {
namespace {

constexpr unsigned ipv4 = 0x0800, ipv6 = 0x86dd, linux_can = 0x000c, linux_can_fd = 0x000d;
constexpr unsigned linux_outgoing = 4;

constexpr std::uint32_t extended_flag = 0x80000000, remote_flag = 0x40000000, error_frame_flag = 0x20000000;
constexpr std::size_t can_header_size = 8;

/// Whether the first word of a SocketCAN frame makes sense in the byte order tried.
bool is_plausible(std::uint32_t word) {
  if ((word & error_frame_flag) != 0) return (word & ~error_frame_flag) <= 0x3ff;
  return (word & extended_flag) != 0 || (word & CanId::max_extended) <= CanId::max_standard;
}

class Pcap final : public LogReader {
 public:
  Pcap(ByteReader& stream, LogFile& file) : stream_(stream), file_(file), tcp_(file) {
    FILE* cookie = ::fopencookie(this, "r", {.read = read_for_libpcap});
    if (cookie == nullptr) throw std::bad_alloc();
    char problem[PCAP_ERRBUF_SIZE] = "";
    pcap_.reset(pcap_fopen_offline_with_tstamp_precision(cookie, PCAP_TSTAMP_PRECISION_NANO, problem));
    if (!pcap_) std::fclose(cookie);
    if (failure_) std::rethrow_exception(failure_);
    if (!pcap_)
      file_.refuse("the capture cannot be read: " + escape(problem), "check that Wireshark opens it");
    link_type_ = pcap_datalink(pcap_.get());
    ids_big_endian_ = link_type_ == DLT_CAN_SOCKETCAN;
  }

  bool read(Requests& requests) override {
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    const int status = ended_ ? PCAP_ERROR_BREAK : pcap_next_ex(pcap_.get(), &header, &data);
    if (failure_) std::rethrow_exception(failure_);
    if (status == PCAP_ERROR_BREAK) {
      tcp_.finish(requests);
      return false;
    }
    file_.advance();
    if (status != 1) fail(pcap_geterr(pcap_.get()));
    const auto seconds = std::clamp<std::int64_t>(header->ts.tv_sec, 0, UINT32_MAX);
    time_ = seconds * 1s + Duration(static_cast<std::uint32_t>(header->ts.tv_usec));
    add_packet(view_of(data, header->caplen), requests);
    return true;
  }

 private:
  /// Exceptions must not cross libpcap, so one is kept until it has returned.
  static ssize_t read_for_libpcap(void* cookie, char* to, std::size_t size) {
    auto& self = *static_cast<Pcap*>(cookie);
    try {
      return static_cast<ssize_t>(self.stream_.take(size).copy(to, size));
    } catch (...) {
      self.failure_ = std::current_exception();
      errno = EIO;
      return -1;
    }
  }

  [[noreturn]] void fail(std::string_view problem) {
    ended_ = true;
    if (problem.find("different from") != problem.npos) {
      file_.refuse("the capture has interfaces of different kinds",
                   "keep one with `tshark -r IN -Y frame.interface_id==N -F pcap -w OUT`");
    }
    throw BrokenRecord{escape(problem)};
  }

  void add_packet(ByteView packet, Requests& requests) {
    switch (link_type_) {
      case DLT_CAN_SOCKETCAN:
        return add_can(packet, "", requests);
      case DLT_EN10MB:
        if (packet.size() >= 14)
          add_typed(big_endian<std::uint16_t>(packet, 12), packet.substr(14), requests);
        return;
      case DLT_LINUX_SLL:
        if (packet.size() < 16) return;
        return add_cooked(big_endian<std::uint16_t>(packet, 14), byte_at(packet, 1), "", packet.substr(16),
                          requests);
      case DLT_LINUX_SLL2:
        if (packet.size() < 20) return;
        return add_cooked(big_endian<std::uint16_t>(packet, 0), byte_at(packet, 10),
                          std::to_string(big_endian<std::uint32_t>(packet, 4)), packet.substr(20), requests);
      case DLT_NULL:
      case DLT_LOOP:
        if (packet.size() >= 4) tcp_.add(packet.substr(4), time_, requests);
        return;
      case DLT_RAW:
      case DLT_IPV4:
      case DLT_IPV6:
        return tcp_.add(packet, time_, requests);
      default:
        file_.refuse(fmt::format("link type {} carries neither CAN nor IP", link_type_),
                     "capture on a SocketCAN or Ethernet interface");
    }
  }

  void add_cooked(unsigned type, unsigned direction, const std::string& channel, ByteView payload,
                  Requests& requests) {
    if (type != linux_can && type != linux_can_fd) return add_typed(type, payload, requests);
    // A frame that the capturing host sent may be there twice: going out, and looped back.
    if (direction == linux_outgoing) {
      if (sent_.size() == most_awaiting_loopback) sent_.pop_front();
      sent_.emplace_back(payload);
    } else if (const auto sent = std::ranges::find(sent_, payload); sent != sent_.end()) {
      sent_.erase(sent);
      return;
    }
    add_can(payload, channel, requests);
  }

  /// `type` is an EtherType.
  void add_typed(unsigned type, ByteView payload, Requests& requests) {
    while ((type == 0x8100 || type == 0x88a8 || type == 0x9100) && payload.size() >= 4) {  // VLAN tags
      type = big_endian<std::uint16_t>(payload, 2);
      payload.remove_prefix(4);
    }
    if (type == ipv4 || type == ipv6) tcp_.add(payload, time_, requests);
  }

  void add_can(ByteView packet, const std::string& channel, Requests& requests) {
    constexpr unsigned xl_flag = 0x80;
    if (packet.size() < can_header_size) throw BrokenRecord{"the packet is too short for a CAN frame"};
    const std::size_t size = byte_at(packet, 4);
    if ((size & xl_flag) != 0) return;
    // Writers disagree about the id's byte order, so frames that fit only one order decide it.
    const auto big = big_endian<std::uint32_t>(packet, 0);
    const auto little = little_endian<std::uint32_t>(packet, 0);
    if (is_plausible(big) != is_plausible(little)) ids_big_endian_ = is_plausible(big);
    const std::uint32_t word = ids_big_endian_ ? big : little;
    if ((word & (remote_flag | error_frame_flag)) != 0) return;
    if (size > fd_frame_size || packet.size() < can_header_size + size) {
      throw BrokenRecord{
          fmt::format("the CAN frame claims {} bytes, and has {}", size, packet.size() - can_header_size)};
    }
    const std::uint32_t id = word & CanId::max_extended;
    requests.add({{id, (word & extended_flag) != 0 || id > CanId::max_standard},
                  Bytes(packet.substr(can_header_size, size)),
                  channel,
                  time_});
  }

  static constexpr std::size_t most_awaiting_loopback = 64;

  ByteReader& stream_;
  LogFile& file_;
  TcpStreams tcp_;
  std::exception_ptr failure_;
  std::unique_ptr<pcap_t, decltype(&pcap_close)> pcap_{nullptr, pcap_close};
  std::deque<Bytes> sent_;
  Duration time_{};
  int link_type_ = 0;
  bool ids_big_endian_ = true;
  bool ended_ = false;
};

}  // namespace

bool looks_like_pcap(ByteView head) {
  constexpr std::uint32_t marks[] = {0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34};
  constexpr std::uint32_t pcapng_order = 0x1a2b3c4d;
  const auto holds = [&](std::size_t at, std::uint32_t mark) {
    return head.size() >= at + 4 &&
           (big_endian<std::uint32_t>(head, at) == mark || little_endian<std::uint32_t>(head, at) == mark);
  };
  return std::ranges::any_of(marks, [&](std::uint32_t mark) { return holds(0, mark); }) ||
         (head.starts_with("\n\r\r\n") && holds(8, pcapng_order));
}

std::unique_ptr<LogReader> read_pcap(ByteReader& stream, LogFile& file) {
  return std::make_unique<Pcap>(stream, file);
}

}  // namespace feeler
