// Picks the board's requests out of a log's CAN frames and DoIP messages.
#pragma once

#include <deque>
#include <map>

#include "host/formats/corpus/log_file.hpp"
#include "transports/can/isotp.hpp"
#include "transports/doip/message.hpp"
#include "transports/injection/script.hpp"

namespace feeler {

/// A CAN data frame in a log. Remote frames and error frames carry no request.
struct LoggedFrame {
  CanId id;
  Bytes data;
  std::string channel;
  std::optional<Duration> time;
};

class Requests {
 public:
  explicit Requests(LogFile& file) : file_(file), addresses_(file.options().addresses) {}

  void add(const LoggedFrame& frame);
  /// `to_standard_port` tells requests from replies when the board has no logical address.
  void add(const doip::Message& message, bool to_standard_port, Duration time);

  /// In the order in which they were completed.
  std::optional<Entry> take();

  /// Reports what is unfinished. Throws UsageError if the log held no request at all.
  void finish();

 private:
  /// The message under way on one channel.
  struct Channel {
    isotp::Reassembler reassembler;
    std::uint64_t first_place = 0;
    std::optional<Duration> first_time;
    bool reported_loss = false;  ///< further consecutive frames belong to a message that was named
  };

  /// Raw frames that go out as one input, with the gaps between them.
  struct Burst {
    std::uint64_t place = 0;
    std::optional<Duration> time;
    Duration length{};
    injection::Writer frames{injection::Kind::raw};
  };

  void add_raw(const LoggedFrame& frame);
  void end_burst();
  Channel& channel_named(const std::string& name);
  void report(const isotp::Reassembler::Step& step, const LoggedFrame& frame, Channel& channel);
  void push(Bytes request, std::uint64_t place, std::optional<Duration> time);
  void tally(const std::string& address);
  [[noreturn]] void refuse_as_empty() const;

  LogFile& file_;
  const LogAddresses& addresses_;
  std::map<std::string, Channel> channels_;
  std::optional<std::uint16_t> sole_target_;
  std::deque<Entry> ready_;
  std::optional<Duration> start_;
  std::optional<Burst> burst_;
  std::uint64_t count_ = 0, raw_count_ = 0;
  std::uint64_t others_ = 0;                   ///< frames and messages to other addresses
  std::map<std::string, std::uint64_t> seen_;  ///< where those went, until the first request
};

/// Reads one format of log.
class LogReader {
 public:
  virtual ~LogReader() = default;
  /// Reads a line or record, and adds what it holds. False at the end. Throws BrokenRecord, and can
  /// then be called again.
  virtual bool read(Requests& requests) = 0;
};

/// The requests in a log. `file` must outlive the result.
std::unique_ptr<EntrySource> open_bus_log(std::unique_ptr<LogReader> reader, LogFile& file);

}  // namespace feeler
