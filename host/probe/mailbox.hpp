// The host's side of firmware-shim/include/feeler/mailbox.h: moves bytes through RAM, and decides when to
// look.
//
// All that must be known about a mailbox is in its own words, so a reboot needs no handshake.
#pragma once

#include <functional>

#include "transports/gdb/client.hpp"

namespace feeler {

class Mailbox {
 public:
  struct Options {
    /// Otherwise the CPU is halted for each look.
    bool access_while_running = false;
    /// Nothing else needs the CPU, so it may stay halted while the shim has nothing to do.
    bool may_rest = false;
    /// Called after each halt that showed no trap.
    std::function<std::optional<gdb::Stop>()> find_dropped_stop = [] { return std::nullopt; };
  };

  struct News {
    Bytes bytes;
    std::optional<gdb::Stop> stop;  ///< the CPU halted by itself, and is still halted
    bool is_stopped = false;        ///< the shim has given up
    bool is_intact = true;
  };

  /// Nothing if no mailbox has been set up at this address.
  static std::optional<Mailbox> find(Clock& clock, gdb::Client& client, std::uint32_t address,
                                     Options options);

  void set_options(Options options) { options_ = std::move(options); }
  /// The bytes go with the next look.
  void post(ByteView bytes) { unsent_ += bytes; }
  /// Lets the CPU run until the next look is due, or until the deadline, and looks once.
  News poll(Time deadline);

 private:
  Mailbox(Clock& clock, gdb::Client& client, std::uint32_t words, std::size_t size, Options options)
      : clock_(&clock), client_(&client), words_(words), size_(size), options_(std::move(options)) {}

  bool rests() const { return options_.may_rest && is_idle_ && unsent_.empty(); }
  void exchange(News& news);

  Clock* clock_;
  gdb::Client* client_;
  std::uint32_t words_;  ///< their address
  std::size_t size_;
  Options options_;
  Bytes unsent_;
  bool is_idle_ = false;
  std::size_t expected_size_ = 64;  ///< of the next output
  Duration pause_ = 200us, cost_{};
  Time last_look_;
};

}  // namespace feeler
