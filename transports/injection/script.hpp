// Injections: inputs that stand for traffic below diagnostics, and the frames or bytes that they stand for.
// docs/ecu-frames.md gives the encoding. No I/O.
//
// An ECU may put broken frames together in any way, so an injection cannot say what they carry: every byte
// of payload is 3E, "tester present". The one exception is a whole request in a well-formed single frame.
#pragma once

#include "transports/can/isotp_channel.hpp"
#include "transports/doip/channel.hpp"

namespace feeler::injection {

/// An input's second byte, after 7F.
enum class Kind : std::uint8_t { isotp = 1, raw = 2, doip = 3 };

inline constexpr char filler = 0x3E;
inline constexpr std::size_t longest_input = 4000;

std::optional<Kind> kind_of(ByteView input);

/// Builds an input of the kind isotp or raw.
class Writer {
 public:
  explicit Writer(Kind kind);

  /// An ISO-TP frame of `size` bytes. Its header has one byte, but two in a first frame or an escaped single
  /// frame, and three in flow control.
  Writer& frame(std::size_t size, ByteView header);
  /// Full consecutive frames, numbered on from the last.
  Writer& consecutive(std::uint8_t count);
  Writer& request(ByteView request);
  Writer& raw(const CanFrame& frame);
  /// In whole milliseconds.
  Writer& pause(Duration duration);

  const Bytes& input() const { return input_; }

 private:
  Bytes input_;
};

struct TimedFrame {
  Duration pause{};  ///< before it
  CanFrame frame;
};

struct Script {
  std::vector<TimedFrame> frames;
  Bytes request;  ///< the one that is sent whole, if any is
};

/// Nothing if the input is malformed, or has a frame that this link cannot carry.
std::optional<Script> script_of(ByteView input, const IsoTpSettings& link);

struct DoipHeader {
  std::uint8_t version = 0, inverse = 0;
  std::uint16_t type = 0;
  std::uint32_t announced = 0;
  std::uint16_t sent = 0;  ///< bytes of payload: the two addresses, and then the filler
};

Bytes input_for(const DoipHeader& header);
/// Nothing if the input is malformed, or has a payload type whose meaning is the maker's own.
std::optional<Bytes> doip_bytes_of(ByteView input, const DoipSettings& link);

}  // namespace feeler::injection
