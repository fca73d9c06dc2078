// The transport seam: a byte stream or a message channel, with deadlines and line control.
//
// Calls block the calling task on its Clock. A broken link throws LinkError.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/bytes.hpp"
#include "base/time.hpp"

namespace feeler {

enum class Line { dtr, rts, brk };

/// Link faults, counted by a short name for their cause, such as "damaged frames".
using FaultCounts = std::map<std::string, std::uint64_t>;

struct LinkStats {
  std::uint64_t sent = 0;      ///< bytes
  std::uint64_t received = 0;  ///< bytes
  FaultCounts faults;
  /// How often the peer fell silent and then had to be woken again, as a K-line ECU does after a reboot.
  std::uint64_t restarts = 0;
};

class Link {
 public:
  virtual ~Link() = default;

  /// For messages, such as "/dev/ttyUSB0".
  virtual std::string name() const = 0;

  /// These return false where the link has no such control.
  virtual bool set_line(Line /*line*/, bool /*asserted*/) { return false; }
  virtual bool set_baud(unsigned /*baud*/) { return false; }

  /// How long one byte occupies the wire; zero where that is unknown.
  virtual Duration byte_time() const { return {}; }

  /// Sentences on what the link has noticed that may explain a failure above it, such as bytes that it
  /// did not understand. Empty if there is nothing.
  virtual std::string diagnosis() const { return {}; }

  /// Totals since the link was opened. A link that wraps another adds that one's faults.
  virtual LinkStats stats() const { return stats_; }

 protected:
  LinkStats stats_;
};

class Stream : public Link {
 public:
  /// Returns once the bytes are queued for sending.
  virtual void write(ByteView bytes) = 0;
  /// What has arrived, after waiting for at least one byte; nothing at the deadline. What is
  /// already there is returned even if the deadline has passed.
  virtual Bytes read(Time deadline) = 0;
};

class Channel : public Link {
 public:
  /// False if the peer did not take the message: a counted fault that is worth a retry.
  virtual bool send(ByteView message) = 0;
  /// The next whole message, or nothing at the deadline.
  virtual std::optional<Bytes> receive(Time deadline) = 0;
  /// The longest message, in bytes.
  virtual std::size_t max_message() const = 0;
};

/// Opens a link anew. Called again whenever the link has broken.
using LinkOpener = std::function<std::unique_ptr<Link>()>;

}  // namespace feeler
