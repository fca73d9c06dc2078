// A board behind a debug probe. It starts the shim there, carries its frames, and catches its faults.
#pragma once

#include "host/device/dialect.hpp"
#include "host/probe/mailbox.hpp"
#include "host/probe/post_mortem.hpp"

namespace feeler {

/// Breakpoints that go when they are hit, after which the CPU runs on.
class OneShots {
 public:
  virtual ~OneShots() = default;
  virtual const std::set<std::uint32_t>& armed() const = 0;
  /// It must leave armed(), and others may take its place.
  virtual void hit(std::uint32_t address) = 0;
};

class DebugProbe : public std::enable_shared_from_this<DebugProbe> {
 public:
  using ServerOpener = std::function<std::unique_ptr<Stream>()>;

  /// Reads and opens nothing yet.
  DebugProbe(RealClock& clock, ProbeSettings settings, ServerOpener open_server);

  /// Resets the chip and starts the shim. The connection lasts as long as the stream to the shim.
  std::unique_ptr<Stream> connect();
  /// Does both again. If that fails, the stream is broken.
  void restart();
  /// Adds what the CPU shows to an incident. Returns whether it is halted, and needs restart().
  bool examine(Incident& incident);

  /// Throws UsageError.
  const Firmware& firmware();

  // These need a connection.

  /// How it is set up, in a few lines.
  std::vector<std::string> describe() const;
  /// How many one-shots may be armed at once.
  std::size_t spare_breakpoints() const;
  /// Arms them now, and after each restart. Call it again when they change by themselves. Null for none.
  void set_one_shots(OneShots* one_shots);

 private:
  class ShimStream;

  void prepare();
  void start();
  void boot_firmware();
  void run_to_start(Duration limit);
  void load(ByteView place);
  std::uint32_t load_vector_table();
  void choose_breakpoints();
  void arm();
  bool await_shim(Duration limit);
  [[noreturn]] void fail_to_start();
  Bytes read(Time deadline);
  void take_stop(const gdb::Stop& stop);
  void take_giving_up();
  Fault examine_silence(Fault::Cause cause);
  bool accesses_while_running() const;
  Mailbox::Options mailbox_options();

  RealClock& clock_;
  ProbeSettings settings_;
  ServerOpener open_server_;

  // What does not change from one connection to the next.
  std::optional<Firmware> firmware_;
  std::optional<Injection> injection_;
  std::optional<PostMortem> post_mortem_;
  std::optional<std::uint32_t> start_address_;
  std::uint32_t mailbox_address_ = 0;
  std::set<std::uint32_t> guards_;
  OneShots* one_shots_ = nullptr;

  // The connection.
  std::optional<Chip> chip_;
  bool is_checked_ = false, is_up_ = false, was_intact_ = true;
  std::optional<LinkError> failure_;
  std::optional<Mailbox> mailbox_;
  std::set<std::uint32_t> handlers_, panics_;
  std::uint32_t stack_top_ = 0, taken_over_at_ = 0;
  Bytes unread_;
  std::optional<Fault> fault_;  ///< the CPU is halted at it
};

}  // namespace feeler
