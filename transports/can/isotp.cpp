#include "transports/can/isotp.hpp"

#include <algorithm>
#include <limits>
#include "base/endian.hpp"

namespace feeler::isotp {
namespace {

/// The high half of the first byte after any address.
enum Kind : unsigned { single = 0x00, first = 0x10, consecutive = 0x20, flow_control = 0x30 };

/// CAN FD frames have few sizes, so some need filling even where padding is off.
constexpr std::uint8_t fd_filler = 0xCC;
constexpr Duration longest_gap = 127ms;

unsigned kind_of(ByteView body) { return byte_at(body, 0) & 0xF0U; }
unsigned low_half(ByteView body) { return byte_at(body, 0) & 0x0FU; }

Bytes begin_frame(const Format& format) { return format.address ? one_byte(*format.address) : Bytes(); }

Bytes padded(Bytes data, const Format& format) {
  const std::size_t least = format.padding ? classic_frame_size : 0;
  data.resize(frame_size_for(std::max(data.size(), least)),
              static_cast<char>(format.padding.value_or(fd_filler)));
  return data;
}

/// What follows the address; empty if the frame is for someone else.
ByteView body_of(ByteView data, std::optional<std::uint8_t> address) {
  if (!address) return data;
  return !data.empty() && byte_at(data, 0) == *address ? data.substr(1) : ByteView();
}

unsigned encode_gap(Duration gap) {
  if (gap > 0us && gap <= 900us) return 0xF0 + static_cast<unsigned>((gap + 100us - 1ns) / 100us);
  return static_cast<unsigned>((std::min(gap, longest_gap) + 1ms - 1ns) / 1ms);
}

Duration decode_gap(unsigned code) {
  if (code <= 0x7F) return code * 1ms;
  if (code >= 0xF1 && code <= 0xF9) return (code - 0xF0) * 100us;
  return longest_gap;  // what the standard asks for a reserved value
}

}  // namespace

std::string_view name_of_refusal(FlowControl::Status status) {
  if (status == FlowControl::Status::wait) return "endless wait frames";
  return status == FlowControl::Status::overflow ? "messages too long for the peer"
                                                 : name_of(Fault::malformed);
}

Bytes encode(const FlowControl& flow, const Format& format) {
  Bytes data = begin_frame(format);
  push_byte(data, flow_control | static_cast<unsigned>(flow.status));
  push_byte(data, flow.block_size);
  push_byte(data, encode_gap(flow.gap));
  return padded(std::move(data), format);
}

std::optional<FlowControl> decode_flow_control(ByteView data, std::optional<std::uint8_t> address) {
  const ByteView body = body_of(data, address);
  if (body.empty() || kind_of(body) != flow_control) return std::nullopt;
  if (body.size() < 3 || low_half(body) > 2) return FlowControl{.status = FlowControl::Status::invalid};
  return FlowControl{static_cast<FlowControl::Status>(low_half(body)), byte_at(body, 1),
                     decode_gap(byte_at(body, 2))};
}

void Segmenter::proceed(const FlowControl& flow) {
  allowed_ = flow.block_size != 0 ? flow.block_size : std::numeric_limits<std::size_t>::max();
}

Bytes Segmenter::first_header() {
  Bytes data = begin_frame(format_);
  const auto size = static_cast<unsigned>(rest_.size());
  if (data.size() + 1 + size <= classic_frame_size) {
    push_byte(data, single | size);
  } else if (data.size() + 2 + size <= format_.frame_size) {
    push_byte(data, single);
    push_byte(data, size);
  } else if (size <= max_short_message) {
    push_byte(data, first | size >> 8);
    push_byte(data, size);
  } else {
    data += one_byte(first) + one_byte(0) + big_endian_bytes(size, 4);
  }
  return data;
}

Bytes Segmenter::next() {
  Bytes data = frames_ == 0 ? first_header() : begin_frame(format_) + one_byte(consecutive | frames_ % 16);
  const ByteView part = rest_.substr(0, format_.frame_size - data.size());
  data += part;
  rest_.remove_prefix(part.size());
  ++frames_;
  --allowed_;
  return padded(std::move(data), format_);
}

std::vector<Bytes> segment(ByteView message, const Format& format) {
  std::vector<Bytes> frames;
  for (Segmenter segmenter(message, format); !segmenter.done(); segmenter.proceed({})) {
    frames.push_back(segmenter.next());
  }
  return frames;
}

std::string_view name_of(Fault fault) {
  switch (fault) {
    case Fault::none:
      break;
    case Fault::repeated:
      return "repeated frames";
    case Fault::out_of_sequence:
      return "frames out of sequence";
    case Fault::interrupted:
      return "unfinished messages";
    case Fault::malformed:
      return "malformed frames";
    case Fault::too_long:
      return "overlong messages";
  }
  return "";
}

Reassembler::Step Reassembler::feed(ByteView data) {
  const ByteView body = body_of(data, options_.address);
  if (body.empty()) return {};
  switch (kind_of(body)) {
    case single:
      return take_single(body, data.size());
    case first:
      return take_first(body, data.size());
    case consecutive:
      return take_consecutive(body);
    case flow_control:
      return {};
    default:
      return {.fault = Fault::malformed};
  }
}

Fault Reassembler::drop_unfinished() {
  const Fault fault = in_progress() ? Fault::interrupted : Fault::none;
  abandon();
  return fault;
}

Reassembler::Step Reassembler::take_single(ByteView body, std::size_t frame_size) {
  // A frame of more than 8 bytes has zero where the length was, and the length in the next byte.
  const bool escaped = frame_size > classic_frame_size;
  const std::size_t size = escaped ? byte_at(body, 1) : low_half(body);
  const ByteView content = body.substr(escaped ? 2 : 1);
  if (size == 0 || size > content.size() || (escaped && low_half(body) != 0))
    return {.fault = Fault::malformed};
  return {.message = Bytes(content.substr(0, size)), .fault = drop_unfinished()};
}

Reassembler::Step Reassembler::take_first(ByteView body, std::size_t frame_size) {
  // Whatever follows even a bad first frame belongs to it, and not to the unfinished message.
  const Fault fault = drop_unfinished();
  if (frame_size < classic_frame_size) return {.fault = Fault::malformed};
  std::size_t size = low_half(body) << 8 | byte_at(body, 1);
  std::size_t header = 2;
  if (size == 0) {
    size = big_endian<std::uint32_t>(body, header);
    header += sizeof(std::uint32_t);
  }
  if (size <= body.size() - header) return {.fault = Fault::malformed};
  if (size > options_.max_message) return {.reply = FlowControl::Status::overflow, .fault = Fault::too_long};

  message_ = body.substr(header);
  previous_.clear();
  expected_size_ = size;
  body_size_ = body.size();
  frames_ = 0;
  return {.reply = FlowControl::Status::proceed, .fault = fault, .advanced = true};
}

Reassembler::Step Reassembler::take_consecutive(ByteView body) {
  if (body == previous_) return {.fault = Fault::repeated};
  if (!in_progress()) return {};
  const std::size_t missing = expected_size_ - message_.size();
  const ByteView content = body.substr(1, missing);
  const bool in_sequence = low_half(body) == (frames_ + 1) % 16;
  if (!in_sequence || (content.size() < missing && body.size() != body_size_)) {
    abandon();
    return {.fault = in_sequence ? Fault::malformed : Fault::out_of_sequence};
  }

  message_ += content;
  previous_ = body;
  ++frames_;
  Step step{.advanced = true};
  if (content.size() == missing) {
    abandon();
    step.message = std::move(message_);
  } else if (options_.block_size != 0 && frames_ % options_.block_size == 0) {
    step.reply = FlowControl::Status::proceed;
  }
  return step;
}

}  // namespace feeler::isotp
