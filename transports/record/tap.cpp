#include "transports/record/tap.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>

#include "base/endian.hpp"
#include "transports/record/pcapng.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

using Direction = PcapngWriter::Direction;
using LinkType = PcapngWriter::LinkType;

/// Fits an IPv4 packet.
constexpr std::size_t largest_payload = 60'000;

/// A link that behaves just as the one inside it.
template <class Kind>
class Tapped : public Wrapper<Kind, Kind> {
 public:
  Tapped(std::unique_ptr<Kind> inner, const Tap& tap, LinkType type)
      : Wrapper<Kind, Kind>(std::move(inner)),
        file_(tap.file),
        interface_(file_->interface(tap.board, type)) {}

  bool set_baud(unsigned baud) override { return this->inner().set_baud(baud); }
  LinkStats stats() const override { return this->inner().stats(); }

 protected:
  void add(Direction direction, ByteView packet, std::string_view comment = "") {
    file_->add(interface_, direction, packet, comment);
  }

 private:
  std::shared_ptr<PcapngWriter> file_;
  std::uint32_t interface_;
};

class TappedStream : public Tapped<Stream> {
 public:
  using Tapped::Tapped;

  void write(ByteView bytes) final {
    // First, since the write may wait, and another task may meanwhile read the answer.
    add_in_parts(Direction::out, bytes);
    inner().write(bytes);
  }

  Bytes read(Time deadline) final {
    Bytes bytes = inner().read(deadline);
    add_in_parts(Direction::in, bytes);
    return bytes;
  }

 private:
  virtual void add_data(Direction direction, ByteView bytes) = 0;

  void add_in_parts(Direction direction, ByteView bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += largest_payload)
      add_data(direction, bytes.substr(at, largest_payload));
  }
};

class TappedSerial final : public TappedStream {
 public:
  TappedSerial(std::unique_ptr<Stream> stream, const Tap& tap)
      : TappedStream(std::move(stream), tap, LinkType::rtac_serial) {}

  bool set_line(Line line, bool asserted) override {
    if (!inner().set_line(line, asserted)) return false;
    const unsigned bit = line == Line::dtr ? 0x10 : line == Line::rts ? 0x08 : 0;
    lines_ = asserted ? lines_ | bit : lines_ & ~bit;
    const char* name = std::array{"DTR", "RTS", "break"}.at(static_cast<std::size_t>(line));
    add(Direction::out, header(status_change), fmt::format("{} {}", name, asserted ? "on" : "off"));
    return true;
  }

  bool set_baud(unsigned baud) override {
    if (!inner().set_baud(baud)) return false;
    add(Direction::out, header(status_change), fmt::format("{} baud", baud));
    return true;
  }

 private:
  enum Event { status_change, sent, received };

  void add_data(Direction direction, ByteView bytes) override {
    add(direction, header(direction == Direction::out ? sent : received).append(bytes));
  }

  Bytes header(Event event) const {
    const std::uint64_t microseconds = (std::chrono::steady_clock::now() - opened_) / 1us;
    return big_endian_bytes(microseconds / 1'000'000, 4) + big_endian_bytes(microseconds % 1'000'000, 4) +
           one_byte(event) + one_byte(lines_) + Bytes(2, '\0');
  }

  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  unsigned lines_ = 0;
};

/// RFC 1071.
Bytes internet_checksum(ByteView bytes) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += byte_at(bytes, i) << (i % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return big_endian_bytes(~sum, 2);
}

class TappedTcp final : public TappedStream {
 public:
  TappedTcp(std::unique_ptr<Stream> stream, const Tap& tap, std::uint16_t port)
      : TappedStream(std::move(stream), tap, LinkType::raw_ip) {
    // 192.0.2.0/24 is set aside for examples, so nobody takes these for real hosts.
    const unsigned number = tap.file->next_connection();
    const std::uint32_t first_sequence = number << 12;
    host_ = {0xc0000201, 49152 + number % 16384, first_sequence};
    board_ = {0xc0000202 + tap.file->interface(tap.board, LinkType::raw_ip) % 250, port, first_sequence};
    add_segment(Direction::out, syn);
    add_segment(Direction::in, syn | ack);
    add_segment(Direction::out, ack);
  }
  ~TappedTcp() override { add_segment(Direction::out, fin | ack); }

 private:
  static constexpr unsigned fin = 0x01, syn = 0x02, push = 0x08, ack = 0x10;

  struct End {
    std::uint32_t address = 0, port = 0, sequence = 0;
  };

  void add_data(Direction direction, ByteView bytes) override { add_segment(direction, push | ack, bytes); }

  void add_segment(Direction direction, unsigned flags, ByteView data = "") {
    constexpr unsigned tcp_protocol = 6, five_words = 0x5000, window = 0xffff, do_not_fragment = 0x4000;
    End& from = direction == Direction::out ? host_ : board_;
    const End& to = direction == Direction::out ? board_ : host_;
    const Bytes addresses = big_endian_bytes(from.address, 4) + big_endian_bytes(to.address, 4);

    Bytes tcp =
        big_endian_bytes(from.port, 2) + big_endian_bytes(to.port, 2) + big_endian_bytes(from.sequence, 4) +
        big_endian_bytes((flags & ack) != 0 ? to.sequence : 0, 4) + big_endian_bytes(five_words | flags, 2) +
        big_endian_bytes(window, 2) + Bytes(4, '\0').append(data);
    tcp.replace(16, 2,
                internet_checksum(addresses + big_endian_bytes(tcp_protocol, 2) +
                                  big_endian_bytes(tcp.size(), 2) + tcp));
    Bytes ip = big_endian_bytes(0x4500, 2) + big_endian_bytes(20 + tcp.size(), 2) +
               big_endian_bytes(do_not_fragment, 4) + one_byte(64) + one_byte(tcp_protocol) + Bytes(2, '\0') +
               addresses;
    ip.replace(10, 2, internet_checksum(ip));

    add(direction, ip + tcp);
    from.sequence += data.size() + ((flags & (syn | fin)) != 0 ? 1 : 0);
  }

  End host_, board_;
};

class TappedBus final : public Tapped<CanBus> {
 public:
  TappedBus(std::unique_ptr<CanBus> bus, const Tap& tap) : Tapped(std::move(bus), tap, LinkType::socketcan) {}

  bool send(const CanFrame& frame) override {
    const bool sent = inner().send(frame);
    if (sent) add(Direction::out, packet_of(frame));
    return sent;
  }

  std::optional<CanFrame> receive(Time deadline) override {
    auto frame = inner().receive(deadline);
    if (frame) add(Direction::in, packet_of(*frame));
    return frame;
  }

  Time drained_at() const override { return inner().drained_at(); }
  bool is_off() const override { return inner().is_off(); }

 private:
  /// Linux's can_frame or canfd_frame, but with the id in network order.
  static Bytes packet_of(const CanFrame& frame) {
    const std::uint32_t id =
        frame.id.value | (frame.id.extended ? 1U << 31 : 0) | (frame.remote ? 1U << 30 : 0);
    const unsigned flags = (frame.fd ? 4 : 0) | (frame.bit_rate_switch ? 1 : 0);
    Bytes packet =
        big_endian_bytes(id, 4) + one_byte(frame.data.size()) + one_byte(flags) + Bytes(2, '\0') + frame.data;
    packet.resize(8 + (frame.fd ? fd_frame_size : classic_frame_size));
    return packet;
  }
};

}  // namespace

std::unique_ptr<Stream> Tap::serial(std::unique_ptr<Stream> stream) const {
  if (!file) return stream;
  return std::make_unique<TappedSerial>(std::move(stream), *this);
}

std::unique_ptr<Stream> Tap::tcp(std::unique_ptr<Stream> stream, std::uint16_t port) const {
  if (!file) return stream;
  return std::make_unique<TappedTcp>(std::move(stream), *this, port);
}

std::unique_ptr<CanBus> Tap::can(std::unique_ptr<CanBus> bus) const {
  if (!file) return bus;
  return std::make_unique<TappedBus>(std::move(bus), *this);
}

std::unique_ptr<Link> Tap::if_stream(std::unique_ptr<Link> link) const {
  if (dynamic_cast<Stream*>(link.get()) == nullptr) return link;
  return serial(std::unique_ptr<Stream>(static_cast<Stream*>(link.release())));
}

}  // namespace feeler
