#include "transports/record/pcapng.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>

#include "base/endian.hpp"
#include "base/error.hpp"
#include "base/printable.hpp"

namespace feeler {
namespace {

constexpr std::uint32_t section_block = 0x0a0d0d0a, interface_block = 1, packet_block = 6;
constexpr std::uint16_t comment_option = 1, name_option = 2, flags_option = 2, application_option = 4;
constexpr std::uint32_t snap_length = 262144;

Bytes padded(ByteView bytes) { return Bytes(bytes).append(-bytes.size() % 4, '\0'); }

Bytes option(std::uint16_t code, ByteView value) {
  return little_endian_bytes(code, 2) + little_endian_bytes(value.size(), 2) + padded(value);
}

Bytes end_of_options() { return option(0, ""); }

/// Byte order, version 1.0, a length that is not known, and the writer.
Bytes section_body() {
  return little_endian_bytes(0x1a2b3c4d, 4) + little_endian_bytes(1, 4) + Bytes(8, '\xff') +
         option(application_option, "feeler") + end_of_options();
}

bool holds_something_else(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || std::filesystem::is_empty(path, ignored))
    return false;
  const Bytes ours = section_body();
  Bytes head(8 + ours.size(), '\0');
  std::ifstream(path).read(head.data(), static_cast<std::streamsize>(head.size()));
  return !head.ends_with(ours);
}

}  // namespace

PcapngWriter::PcapngWriter(Path path, void (*on_failure)(const std::string&))
    : path_(std::move(path)), on_failure_(on_failure) {}

void PcapngWriter::create() {
  if (holds_something_else(path_)) {
    throw UsageError(fmt::format("{} exists, and is not a recording of feeler's", path_.string()),
                     "give --record another name");
  }
  // A closed pipe or a limit on file sizes ends the recording, not the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file_) {
    throw UsageError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)),
                     "give --record a file in a folder that you can write to");
  }
  write_block(section_block, section_body());
}

std::uint32_t PcapngWriter::interface(const std::string& name, LinkType type) {
  if (interfaces_.empty()) create();
  const auto [known, is_new] = interfaces_.try_emplace({name, type}, interfaces_.size());
  if (is_new) {
    write_block(interface_block, little_endian_bytes(static_cast<std::uint32_t>(type), 4) +
                                     little_endian_bytes(snap_length, 4) +
                                     option(name_option, printable_name(name.substr(0, 1024))) +
                                     end_of_options());
  }
  return known->second;
}

void PcapngWriter::add(std::uint32_t interface, Direction direction, ByteView packet,
                       std::string_view comment) {
  const std::uint64_t microseconds =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const Bytes size = little_endian_bytes(packet.size(), 4);
  write_block(packet_block,
              little_endian_bytes(interface, 4) + little_endian_bytes(microseconds >> 32, 4) +
                  little_endian_bytes(microseconds, 4) + size + size + padded(packet) +
                  option(flags_option, little_endian_bytes(static_cast<std::uint32_t>(direction), 4)) +
                  (comment.empty() ? "" : option(comment_option, comment)) + end_of_options());
}

void PcapngWriter::write_block(std::uint32_t type, ByteView body) {
  if (!file_) return;
  const Bytes size = little_endian_bytes(body.size() + 12, 4);
  const Bytes block = little_endian_bytes(type, 4) + size + Bytes(body) + size;
  for (ByteView rest = block; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      on_failure_(fmt::format("the recording in {} ends here: {}", printable_name(path_.native()),
                              std::strerror(errno)));
      // Half a block would make readers call the file damaged. A pipe cannot be cut, and need not be.
      [[maybe_unused]] const int cut = ::ftruncate(file_.get(), static_cast<off_t>(size_));
      file_ = {};
      return;
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  size_ += block.size();
}

}  // namespace feeler
