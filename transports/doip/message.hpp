// DoIP (ISO 13400-2) messages, to and from the bytes of a TCP stream. No I/O.
#pragma once

#include "base/bytes.hpp"

namespace feeler::doip {

inline constexpr std::uint16_t standard_port = 13400;
inline constexpr std::uint8_t default_version = 2;  ///< ISO 13400-2:2012
inline constexpr std::size_t header_size = 8;

/// Whether a logical address names a group of ECUs.
constexpr bool is_functional(std::uint16_t address) { return address >= 0xE000 && address <= 0xEFFF; }

/// The payload types that a tester meets on TCP. A message may carry any other number too.
enum class Type : std::uint16_t {
  header_refusal = 0x0000,
  activation_request = 0x0005,
  activation_response = 0x0006,
  alive_request = 0x0007,
  alive_response = 0x0008,
  diagnostic = 0x8001,
  diagnostic_ack = 0x8002,
  diagnostic_refusal = 0x8003
};

struct Message {
  Type type{};
  Bytes payload;
  std::uint8_t version = default_version;

  bool operator==(const Message&) const = default;
};

Bytes encode(const Message& message);

/// The payload of a diagnostic message. In its acknowledgement or refusal, `data` is a code and
/// then, optionally, the start of the message that is meant.
struct Addressed {
  std::uint16_t source = 0;
  std::uint16_t target = 0;
  Bytes data;

  bool operator==(const Addressed&) const = default;
};

Bytes encode(const Addressed& payload);
/// Nothing unless there are two addresses and at least one more byte.
std::optional<Addressed> decode_addressed(ByteView payload);

/// Payloads.
Bytes activation_request(std::uint16_t source, std::uint8_t activation_type, ByteView oem = {});
Bytes alive_response(std::uint16_t source);

/// Finds the messages in one direction of a stream, however it was cut into segments.
class Decoder {
 public:
  explicit Decoder(std::size_t max_payload = 1 << 24) : max_payload_(max_payload) {}

  void feed(ByteView bytes);
  /// The next whole message. Bytes that cannot start a header are skipped, and counted.
  std::optional<Message> next();

  std::uint64_t skipped() const { return skipped_; }
  /// Bytes of a message that is not yet whole.
  std::size_t pending() const { return buffer_.size() - start_; }

 private:
  std::size_t max_payload_;
  Bytes buffer_;
  std::size_t start_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace feeler::doip
