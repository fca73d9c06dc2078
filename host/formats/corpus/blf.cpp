// A file header, then containers. Their contents, unpacked and joined, are one stream of objects.
// Containers and objects start alike: "LOBJ", header size (2), header version (2), size (4), type (4).
// Numbers are little-endian. Vector publishes no specification; the layouts agree with python-can's.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/endian.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/inflate.hpp"
#include "host/formats/corpus/limits.hpp"
#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

constexpr ByteView object_mark = "LOBJ";
constexpr std::size_t base_header_size = 16;
constexpr std::size_t timed_header_size = 32;
constexpr std::size_t container_header_size = 32;
constexpr std::size_t most_padding = 7;
constexpr std::size_t least_file_header = 72, most_file_header = 4096;

enum ObjectType : std::uint32_t {
  can_message = 1,
  container = 10,
  ethernet_frame = 71,
  can_message2 = 86,
  can_fd_message = 100,
  can_fd_message64 = 101,
  ethernet_frame_ex = 120,
};

struct CutShort {};

std::uint32_t type_of(ByteView object) { return little_endian<std::uint32_t>(object, 12); }

bool is_whole(ByteView object) { return object.size() == little_endian<std::uint32_t>(object, 8); }

/// The next object, after any padding, or as much as there is of it. Nothing at the end.
std::optional<ByteView> take_object(ByteReader& stream) {
  const ByteView ahead = stream.peek(most_padding + base_header_size);
  const std::size_t padding = ahead.find(object_mark);
  if (padding == ByteView::npos && ahead.size() <= most_padding && ahead.find('L') == ByteView::npos)
    return std::nullopt;
  // A logger may have set aside room that it never filled.
  if (ahead.size() < base_header_size + (padding <= most_padding ? padding : 0) ||
      ahead.find_first_not_of('\0') == ByteView::npos)
    throw CutShort{};
  if (padding > most_padding) throw BrokenRecord{"no object starts where one should"};
  const auto size = little_endian<std::uint32_t>(ahead, padding + 8);
  if (size < base_header_size || size > corpus_limits::blf_object_bytes) {
    throw BrokenRecord{fmt::format("an object claims {} bytes, and the limit is {}", format_count(size),
                                   format_count(corpus_limits::blf_object_bytes))};
  }
  stream.take(padding);
  return stream.take(size);
}

Duration time_of(ByteView object) {
  constexpr std::uint32_t in_ten_microseconds = 1;
  const Duration unit = little_endian<std::uint32_t>(object, 16) == in_ten_microseconds ? 10us : 1ns;
  return unit * static_cast<Duration::rep>(std::min<std::uint64_t>(little_endian<std::uint64_t>(object, 24),
                                                                   longest_log_time / unit));
}

/// Nothing for a remote frame, or for a request to send, which the frame itself follows.
std::optional<LoggedFrame> frame_in(ByteView object) {
  constexpr unsigned remote_flag = 0x80, remote_flag64 = 0x10, direction_mask = 0x0f, send_request = 2;
  const std::uint32_t type = type_of(object);
  const std::size_t header_size = little_endian<std::uint16_t>(object, 4);
  const std::size_t data_at = type == can_fd_message64 ? 40 : type == can_fd_message ? 20 : 8;
  if (header_size < timed_header_size || object.size() < header_size + data_at)
    throw BrokenRecord{"the frame's object is too short"};
  const ByteView body = object.substr(header_size);

  const auto id = little_endian<std::uint32_t>(body, 4);
  LoggedFrame frame{.id = {id & CanId::max_extended, id >> 31 != 0}, .time = time_of(object)};
  if (type == can_fd_message64) {
    if ((byte_at(body, 12) & remote_flag64) != 0 || byte_at(body, 34) == send_request) return std::nullopt;
    const std::size_t extension_at = byte_at(body, 35);
    const ByteView present =
        object.substr(0, extension_at >= header_size + data_at ? extension_at : object.size());
    frame.channel = std::to_string(byte_at(body, 0));
    frame.data = present.substr(header_size + data_at);
    // CANoe takes bytes that are counted but not stored as zeros.
    frame.data.resize(std::min<std::size_t>(byte_at(body, 2), fd_frame_size));
    return frame;
  }
  if ((byte_at(body, 2) & remote_flag) != 0 || (byte_at(body, 2) & direction_mask) == send_request)
    return std::nullopt;
  const std::size_t size = type == can_fd_message
                               ? std::min<std::size_t>(byte_at(body, 14), fd_frame_size)
                               : std::min<std::size_t>(byte_at(body, 3), classic_frame_size);
  if (body.size() < data_at + size) throw BrokenRecord{"the frame's object is too short"};
  frame.channel = std::to_string(little_endian<std::uint16_t>(body, 0));
  frame.data = body.substr(data_at, size);
  return frame;
}

class Blf final : public LogReader {
 public:
  Blf(ByteReader& stream, LogFile& file) : stream_(stream), file_(file) {
    const ByteView head = stream_.peek(least_file_header);
    if (!looks_like_blf(head))
      file_.refuse("this is not a BLF file", "leave out --format to go by its content");
    const auto size = little_endian<std::uint32_t>(head, 4);
    stated_size_ = little_endian<std::uint64_t>(head, 16);
    was_closed_ = stated_size_ > size;
    if (stream_.take(size).size() < size) file_.refuse("the file is cut short", "copy it again");
  }

  bool read(Requests& requests) override {
    // Once the framing is lost, nothing after it can be trusted.
    if (std::exchange(lost_, true)) return false;
    file_.advance();
    std::optional<ByteView> object;
    try {
      object = take_object(objects_);
    } catch (const CutShort&) {
      is_cut_short_ = true;
    }
    is_cut_short_ |= object && !is_whole(*object);
    if (!object || !is_whole(*object)) return finish();
    lost_ = false;
    const std::uint32_t type = type_of(*object);
    if (type == can_message || type == can_message2 || type == can_fd_message || type == can_fd_message64) {
      if (const auto frame = frame_in(*object)) requests.add(*frame);
    } else if (type == ethernet_frame || type == ethernet_frame_ex) {
      ++ethernet_frames_;
    }
    return true;
  }

 private:
  bool finish() {
    if (ethernet_frames_ > 0) {
      file_.note(fmt::format("left out {}; for DoIP, export the log as pcapng",
                             count_of(ethernet_frames_, "Ethernet frame")));
    }
    // A writer fills in the header last. Without that, the end was never written, and no copy has it.
    const ByteView rest = stream_.peek(corpus_limits::sample_bytes);
    const bool is_at_end =
        rest.size() < most_padding + base_header_size || rest.find_first_not_of('\0') == rest.npos;
    if (is_cut_short_ && !was_closed_ && is_at_end) {
      file_.warn("the log was not closed, and ends inside a record; all before that was read");
    } else if (is_cut_short_) {
      throw BrokenRecord{"the file is cut short"};
    } else if (stream_.taken() + most_padding < stated_size_) {
      throw BrokenRecord{
          fmt::format("the file is cut short: its header promises {} bytes", format_count(stated_size_))};
    }
    return false;
  }

  std::size_t fill(char* to, std::size_t size) {
    while (delivered_ == content_.size()) {
      const auto object = is_cut_short_ ? std::nullopt : take_object(stream_);
      if (!object) return 0;
      is_cut_short_ = !is_whole(*object);
      content_ = content_of(*object);
      delivered_ = 0;
      unpacked_ += content_.size();
      refuse_bomb(stream_.taken(), unpacked_, file_.shown_name(), "if you trust it, convert it to ASC first");
    }
    const std::size_t count = content_.copy(to, size, delivered_);
    delivered_ += count;
    return count;
  }

  Bytes content_of(ByteView object) {
    constexpr unsigned stored = 0, deflated = 2, unpacked_size_at = 24;
    if (type_of(object) != container) return Bytes(object);  // old writers use no containers
    if (object.size() < container_header_size && is_cut_short_) return {};
    if (object.size() < container_header_size) throw BrokenRecord{"a container is too short"};
    const auto method = little_endian<std::uint16_t>(object, base_header_size);
    const ByteView packed = object.substr(container_header_size);
    if (method == deflated) {
      auto [content, has_end] = inflate_block(packed, corpus_limits::blf_object_bytes);
      // Data with no end mark is whole if it has the size that the container states.
      is_cut_short_ |= !has_end && content.size() != little_endian<std::uint32_t>(object, unpacked_size_at);
      return std::move(content);
    }
    if (method != stored) throw BrokenRecord{fmt::format("compression method {} is not known", method)};
    return Bytes(packed);
  }

  ByteReader& stream_;
  LogFile& file_;
  ByteReader objects_{[this](char* to, std::size_t size) { return fill(to, size); }};
  Bytes content_;  ///< of the current container
  std::size_t delivered_ = 0;
  std::uint64_t stated_size_ = 0, unpacked_ = 0, ethernet_frames_ = 0;
  bool lost_ = false, was_closed_ = false, is_cut_short_ = false;
};

}  // namespace

bool looks_like_blf(ByteView head) {
  if (head.size() < least_file_header || !head.starts_with("LOGG")) return false;
  const auto size = little_endian<std::uint32_t>(head, 4);
  return size >= least_file_header && size <= most_file_header;
}

std::unique_ptr<LogReader> read_blf(ByteReader& stream, LogFile& file) {
  return std::make_unique<Blf>(stream, file);
}

}  // namespace feeler
