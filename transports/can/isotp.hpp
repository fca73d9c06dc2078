// ISO-TP (ISO 15765-2): messages cut into the data of CAN frames, and put together again.
//
// These are state machines with no I/O, no clock and no CAN ids. Each serves one direction.
#pragma once

#include <vector>

#include "base/time.hpp"
#include "transports/can/frame.hpp"

namespace feeler::isotp {

/// The longest message that a first frame's 12-bit length can announce. Longer ones use 32 bits.
inline constexpr std::size_t max_short_message = 4095;

/// How a sender fills its frames.
struct Format {
  std::size_t frame_size = classic_frame_size;  ///< 8, or a larger CAN FD size
  std::optional<std::uint8_t> address;          ///< each frame's first byte, under extended addressing
  std::optional<std::uint8_t> padding;          ///< fills every frame to at least 8 bytes
};

struct FlowControl {
  enum class Status : std::uint8_t { proceed, wait, overflow, invalid };

  Status status = Status::proceed;
  std::uint8_t block_size = 0;  ///< frames until the next flow control; 0 is all the rest
  Duration gap{};               ///< STmin: the least time between consecutive frames

  bool operator==(const FlowControl&) const = default;
};

/// Among a link's fault counts, the name of a status that ended a message.
std::string_view name_of_refusal(FlowControl::Status status);

/// The gap is rounded up to one that the frame can state, of which the longest is 127 ms.
Bytes encode(const FlowControl& flow, const Format& format);
/// Nothing if the frame is of another kind, or does not start with `address`.
std::optional<FlowControl> decode_flow_control(ByteView data, std::optional<std::uint8_t> address);

/// Cuts one message into frames, and says when flow control is due.
class Segmenter {
 public:
  /// The message is not empty, and outlives the segmenter.
  Segmenter(ByteView message, const Format& format) : rest_(message), format_(format) {}

  bool done() const { return rest_.empty(); }
  /// While this holds, call proceed() before next().
  bool needs_flow_control() const { return !done() && allowed_ == 0; }
  void proceed(const FlowControl& flow);
  /// The data of the next frame.
  Bytes next();

 private:
  Bytes first_header();

  ByteView rest_;
  Format format_;
  std::size_t frames_ = 0;   ///< made so far
  std::size_t allowed_ = 1;  ///< before the next flow control
};

/// The data of all of a message's frames, as if the receiver let them all through at once.
std::vector<Bytes> segment(ByteView message, const Format& format);

enum class Fault : std::uint8_t {
  none,
  repeated,         ///< the same consecutive frame twice; the message carries on
  out_of_sequence,  ///< a frame was lost or overtaken; the message is dropped
  interrupted,      ///< a new message began; the unfinished one is dropped
  malformed,
  too_long
};

/// Its name among a link's fault counts.
std::string_view name_of(Fault fault);

/// Joins frames into messages. Takes any frame size, padded or not.
class Reassembler {
 public:
  struct Options {
    std::optional<std::uint8_t> address;  ///< under extended addressing, other frames are ignored
    std::uint8_t block_size = 0;          ///< what the receiver's flow control states
    std::size_t max_message = 1 << 20;
  };

  struct Step {
    std::optional<Bytes> message;
    /// The flow control that a receiver now owes. Someone who only listens ignores it.
    std::optional<FlowControl::Status> reply;
    Fault fault = Fault::none;
    bool advanced = false;  ///< the frame began or continued a message
  };

  Reassembler() = default;
  explicit Reassembler(const Options& options) : options_(options) {}

  /// Takes one frame's data. Flow control and stray consecutive frames change nothing.
  Step feed(ByteView data);

  bool in_progress() const { return expected_size_ != 0; }
  /// Drops the unfinished message, as after a timeout.
  void abandon() { expected_size_ = 0; }

 private:
  Step take_single(ByteView body, std::size_t frame_size);
  Step take_first(ByteView body, std::size_t frame_size);
  Step take_consecutive(ByteView body);
  Fault drop_unfinished();

  Options options_;
  Bytes message_;
  Bytes previous_;  ///< the last consecutive frame
  std::size_t expected_size_ = 0;
  std::size_t body_size_ = 0;  ///< of the first frame, and so of all others but the last
  std::size_t frames_ = 0;     ///< consecutive ones taken
};

}  // namespace feeler::isotp
