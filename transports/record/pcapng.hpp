// Writes a pcapng file. Each packet reaches the kernel in one write, so the file can be read at any
// moment, also after the process was killed. Nothing is held in memory.
#pragma once

#include <map>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace feeler {

class PcapngWriter {
 public:
  /// By tcpdump.org's LINKTYPE numbers.
  enum class LinkType : std::uint16_t { raw_ip = 101, socketcan = 227, rtac_serial = 250 };
  /// As the packet's flags hold it.
  enum class Direction : std::uint32_t { in = 1, out = 2 };

  /// `on_failure` is told once if the file cannot take more. Later packets are then dropped.
  PcapngWriter(Path path, void (*on_failure)(const std::string&));

  const Path& path() const { return path_; }

  /// The same name and type give the same number. The first call creates the file, or replaces an
  /// earlier recording; it throws UsageError rather than replace anything else.
  std::uint32_t interface(const std::string& name, LinkType type);
  void add(std::uint32_t interface, Direction direction, ByteView packet, std::string_view comment = "");

  /// Counts up from 0, so that the connections in one file can be told apart.
  unsigned next_connection() { return connections_++; }

 private:
  void create();
  void write_block(std::uint32_t type, ByteView body);

  Path path_;
  void (*on_failure_)(const std::string&);
  Descriptor file_;
  std::map<std::pair<std::string, LinkType>, std::uint32_t> interfaces_;
  std::uint64_t size_ = 0;  ///< of the whole blocks written
  unsigned connections_ = 0;
};

}  // namespace feeler
