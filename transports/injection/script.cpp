#include "transports/injection/script.hpp"

#include <utility>

#include "base/endian.hpp"

namespace feeler::injection {
namespace {

constexpr unsigned marker = 0x7F;
/// A step starts with one of these, or else with the size of its frame.
enum Tag : unsigned {
  request_tag = 0x80,
  pause_tag = 0x81,
  consecutive_tag = 0x82,
  one_consecutive_tag = 0x83
};
constexpr std::uint32_t extended_flag = 1U << 31, fd_flag = 1U << 30;
constexpr std::size_t most_frames = 1024;
constexpr std::uint16_t first_makers_type = 0xF000;

class ScriptReader {
 public:
  ScriptReader(ByteView steps, const IsoTpSettings& link) : rest_(steps), link_(link) {}

  std::optional<Script> read(Kind kind) {
    while (!rest_.empty()) {
      const unsigned tag = take_byte();
      const bool is_sound = tag == pause_tag    ? read_pause()
                            : kind == Kind::raw ? read_raw(tag)
                                                : read_isotp(tag);
      if (!is_sound || is_cut_ || script_.frames.size() > most_frames) return std::nullopt;
    }
    return script_.frames.empty() ? std::nullopt : std::optional(script_);
  }

 private:
  Bytes take(std::size_t size) {
    Bytes bytes(rest_.substr(0, size));
    rest_.remove_prefix(bytes.size());
    is_cut_ = is_cut_ || bytes.size() < size;
    bytes.resize(size);
    return bytes;
  }
  unsigned take_byte() { return byte_at(take(1), 0); }

  bool read_pause() {
    pause_ += take_byte() * 1ms;
    return true;
  }

  bool add(CanId id, Bytes data, bool fd) {
    const bool fits =
        frame_size_for(data.size()) == data.size() && (fd ? link_.fd : data.size() <= classic_frame_size);
    script_.frames.push_back(
        {std::exchange(pause_, {}), {id, std::move(data), fd, fd && link_.bit_rate_switch}});
    return fits;
  }

  bool read_raw(std::size_t size) {
    const auto word = big_endian<std::uint32_t>(take(4), 0);
    const CanId id{word & ~(extended_flag | fd_flag), (word & extended_flag) != 0};
    return id.value <= (id.extended ? CanId::max_extended : CanId::max_standard) &&
           add(id, take(size), (word & fd_flag) != 0);
  }

  bool add_filled(std::size_t size, const Bytes& header) {
    Bytes data = (link_.format.address ? one_byte(*link_.format.address) : "") + header;
    // An ECU that ignores the frame's size would take its payload from an earlier frame.
    const bool is_flow_control = byte_at(header, 0) >> 4 == 3;
    const std::size_t least = is_flow_control ? data.size() - 2 : data.size() + 1;
    data.resize(size, filler);
    return size >= least && add(link_.tx, std::move(data), link_.fd);
  }

  bool read_isotp(unsigned tag) {
    if (tag == request_tag) {
      const Bytes request = take(take_byte());
      if (request.empty() || (!script_.request.empty() && script_.request != request)) return false;
      script_.request = request;
      const std::vector<Bytes> frames = isotp::segment(request, link_.format);
      return frames.size() == 1 && add(link_.tx, frames.front(), link_.fd);
    }
    if (tag == consecutive_tag || tag == one_consecutive_tag) {
      for (unsigned count = tag == consecutive_tag ? take_byte() : 1; count > 0; --count)
        add_filled(link_.format.frame_size, one_byte(0x20 | ++number_ % 16));
      return true;
    }
    Bytes header = take(1);
    const unsigned type = byte_at(header, 0) >> 4;
    if (type == 1 || type == 2) number_ = type == 1 ? 0 : byte_at(header, 0);
    header += take(type == 3 ? 2 : type == 1 || (header[0] == 0 && tag > classic_frame_size) ? 1 : 0);
    return add_filled(tag, header);
  }

  ByteView rest_;
  const IsoTpSettings& link_;
  Script script_;
  Duration pause_{};
  unsigned number_ = 0;  ///< of the last consecutive frame
  bool is_cut_ = false;
};

}  // namespace

std::optional<Kind> kind_of(ByteView input) {
  if (input.size() < 2 || byte_at(input, 0) != marker || byte_at(input, 1) < 1 || byte_at(input, 1) > 3)
    return std::nullopt;
  return static_cast<Kind>(input[1]);
}

Writer::Writer(Kind kind) : input_(one_byte(marker) + one_byte(static_cast<unsigned>(kind))) {}

Writer& Writer::frame(std::size_t size, ByteView header) {
  input_ += one_byte(size) + Bytes(header);
  return *this;
}

Writer& Writer::consecutive(std::uint8_t count) {
  // Minimising can drop steps, but cannot lower a number.
  constexpr std::uint8_t most_spelled_out = 32;
  input_ += count <= most_spelled_out ? Bytes(count, static_cast<char>(one_consecutive_tag))
                                      : one_byte(consecutive_tag) + one_byte(count);
  return *this;
}

Writer& Writer::request(ByteView request) {
  input_ += one_byte(request_tag) + one_byte(request.size()) + Bytes(request);
  return *this;
}

Writer& Writer::raw(const CanFrame& frame) {
  const std::uint32_t word =
      frame.id.value | (frame.id.extended ? extended_flag : 0) | (frame.fd ? fd_flag : 0);
  input_ += one_byte(frame.data.size()) + big_endian_bytes(word, 4) + frame.data;
  return *this;
}

Writer& Writer::pause(Duration duration) {
  for (auto left = duration / 1ms; left > 0; left -= 0xFF)
    input_ += one_byte(pause_tag) + one_byte(std::min<std::int64_t>(left, 0xFF));
  return *this;
}

std::optional<Script> script_of(ByteView input, const IsoTpSettings& link) {
  const auto kind = kind_of(input);
  if (kind != Kind::isotp && kind != Kind::raw) return std::nullopt;
  return ScriptReader(input.substr(2), link).read(*kind);
}

Bytes input_for(const DoipHeader& header) {
  return Writer(Kind::doip).input() + one_byte(header.version) + one_byte(header.inverse) +
         big_endian_bytes(header.type, 2) + big_endian_bytes(header.announced, 4) +
         big_endian_bytes(header.sent, 2);
}

std::optional<Bytes> doip_bytes_of(ByteView input, const DoipSettings& link) {
  if (kind_of(input) != Kind::doip || input.size() != 2 + doip::header_size + 2) return std::nullopt;
  const ByteView header = input.substr(2, doip::header_size);
  if (big_endian<std::uint16_t>(header, 2) >= first_makers_type) return std::nullopt;
  Bytes payload = encode(doip::Addressed{link.source, link.target, ""});
  payload.resize(big_endian<std::uint16_t>(input, input.size() - 2), filler);
  return Bytes(header) + payload;
}

}  // namespace feeler::injection
