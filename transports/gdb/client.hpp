// A client of GDB's remote serial protocol, for a 32-bit little-endian CPU in all-stop mode.
//
// Every call throws LinkError if the server is gone, silent or makes no sense.
#pragma once

#include <deque>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "transports/gdb/packets.hpp"
#include "transports/link.hpp"

namespace feeler::gdb {

/// Those that need something of their own.
enum class Server { other, qemu, openocd, black_magic };

/// Why the CPU halted.
struct Stop {
  bool is_trap = false;                  ///< false if it was only interrupted
  bool was_asked = false;                ///< halt() was called. Some servers call that a trap, too
  std::optional<std::uint32_t> watched;  ///< the address, if a watchpoint did it and the server says so
};

/// By their numbers in the protocol. Software breakpoints are left out, since they write to the code.
enum class Trigger { breakpoint = 1, watchpoint = 2 };

class Client {
 public:
  /// Greets the server, and leaves the CPU halted. Throws BusyError if the server never answers.
  Client(Clock& clock, std::unique_ptr<Stream> stream);

  std::string name() const { return stream_->name(); }
  Server server() const { return server_; }
  /// The server's target.xml; empty if it has none.
  const std::string& description() const { return description_; }
  /// The server's memory map, as XML; empty if it has none.
  std::string memory_map() { return has_memory_map_ ? transfer("memory-map:read:") : ""; }
  /// After an error of the link, no call can succeed.
  bool is_broken() const { return is_broken_; }
  /// The longest wait for a reply.
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  /// Nothing if the server says that it cannot.
  std::optional<Bytes> try_read(std::uint32_t address, std::size_t size);
  std::optional<std::uint32_t> try_read_word(std::uint32_t address);
  Bytes read(std::uint32_t address, std::size_t size);
  /// In rising order. False if the server says that it cannot.
  [[nodiscard]] bool try_write(std::uint32_t address, ByteView bytes);
  void write(std::uint32_t address, ByteView bytes);

  /// The first `count` registers, in the server's order.
  std::vector<std::uint32_t> registers(std::size_t count);
  void set_register(unsigned number, std::uint32_t value);

  /// False if the server refuses.
  [[nodiscard]] bool insert(Trigger trigger, std::uint32_t address, unsigned size);
  void remove(Trigger trigger, std::uint32_t address, unsigned size);

  bool is_running() const { return is_running_; }
  void resume();
  /// Both need a CPU that was resumed, and each stop is returned once.
  std::optional<Stop> wait(Time deadline);
  Stop halt();
  /// Runs one instruction, even one with a breakpoint. A CPU that sleeps instead is halted.
  Stop step();

  /// Runs one of the server's own commands, and returns what it printed. Nothing if it failed.
  std::optional<std::string> monitor(std::string_view command);
  /// What the last command printed, even if it failed.
  const std::string& console() const { return console_; }
  /// Resets the chip in the server's usual way, and leaves it halted.
  void reset();
  /// Lets the CPU run on by itself.
  void detach();

 private:
  void greet();
  void identify();
  std::string transfer(std::string_view object);
  void send(ByteView data);
  void put(ByteView bytes);
  std::optional<Bytes> next_packet(Time deadline);
  bool take_unasked(ByteView packet);
  Bytes request(ByteView data, int patience = 1);
  Bytes request_stop(ByteView data);
  [[noreturn]] void fail(const std::string& cause, const std::string& remedy);
  [[noreturn]] void fail_silent();
  [[noreturn]] void fail_closed();
  [[noreturn]] void fail_nonsense(ByteView asked, ByteView reply);

  Clock& clock_;
  std::unique_ptr<Stream> stream_;
  PacketDecoder decoder_;
  std::deque<Event> events_;
  Duration timeout_ = 5s;
  Bytes last_sent_, noise_;
  unsigned retries_ = 0;
  bool acknowledges_ = true, was_heard_ = false, is_broken_ = false, is_running_ = false;
  bool has_memory_map_ = false;
  std::optional<Stop> stop_;
  std::size_t most_bytes_ = 64;  ///< of memory, in one packet
  Server server_ = Server::other;
  std::string description_, console_;
};

}  // namespace feeler::gdb
