// Frames over a stream, with the device's log set apart.
#pragma once

#include <deque>

#include "host/device/dialect.hpp"
#include "host/device/shim/frames.hpp"
#include "host/device/shim/replies.hpp"

namespace feeler::shim {

class Wire {
 public:
  explicit Wire(const DialectServices& services) : services_(services) {}

  void attach(Stream& stream);
  Stream& stream() const { return *stream_; }

  /// `follows_closely` saves the opening delimiter, which only clears noise from an idle line.
  void send(ByteView payload, bool follows_closely = false);
  /// The next payload from the shim, or nothing at the deadline.
  std::optional<Bytes> receive(Time deadline);

  /// Sends HELLO or OPEN until the shim answers it. Every greeting that comes goes to `heard`.
  /// Throws LinkError for a protocol that we do not speak.
  std::optional<Greeting> exchange(ByteView payload, Time deadline, Duration interval,
                                   const std::function<void(const Greeting&)>& heard);

  /// Moves text that no delimiter has followed yet to the log.
  void flush_log();

  /// Why no shim answered, judging by what came instead.
  LinkError explain_silence() const;

 private:
  DialectServices services_;
  Stream* stream_ = nullptr;
  std::string name_;
  FrameDecoder decoder_;
  std::deque<Bytes> frames_;
  Bytes first_heard_;
  bool heard_echo_ = false;
};

}  // namespace feeler::shim
