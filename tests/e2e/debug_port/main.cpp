// A JTAG debug port in front of a Cortex-M3, for OpenOCD's remote_bitbang driver.
//
// Usage: debug-port ELF [locked]. It prints its TCP port, serves one connection, and then prints each address
// that was written through the port.
#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "tests/e2e/debug_port/cortex_m3.hpp"
#include "transports/socket.hpp"

namespace feeler::test {
namespace {

/// Arm's JTAG-DP, with one memory access port.
class DebugPort {
 public:
  DebugPort(CortexM3& cpu, bool is_locked) : cpu_(cpu), is_locked_(is_locked) {}

  /// The answer to an access comes with the next.
  std::uint64_t capture() const { return std::uint64_t{result_} << 3 | 2; }

  void update(bool is_access_port, std::uint64_t request) {
    const auto data = static_cast<std::uint32_t>(request >> 3);
    const std::uint32_t address = request << 1 & 0xC;
    const bool reads = (request & 1) != 0;
    if (is_access_port) {
      result_ = select_ >> 24 == 0 && !has_error_ ? access((select_ & 0xF0) | address, reads, data) : 0;
    } else if (reads) {
      result_ = address == 4   ? control_ | (control_ & power_requests) << 1 | (has_error_ ? sticky_error : 0)
                : address == 8 ? select_
                               : 0;
    } else if (address == 4) {
      control_ = data & (power_requests | 1);
      has_error_ &= (data & sticky_error) == 0;
    } else if (address == 8) {
      select_ = data;
    }
  }

  const std::set<std::uint32_t>& written() const { return written_; }

 private:
  static constexpr std::uint32_t power_requests = 0x50000000, sticky_error = 0x20;

  std::uint32_t access(std::uint32_t name, bool reads, std::uint32_t data) {
    enum : std::uint32_t { csw = 0, tar = 4, drw = 0xC, banked = 0x10, idr = 0xFC };
    if (name == csw && !reads) csw_ = data & ~0x20U;  // no packed transfers
    if (name == tar && !reads) tar_ = data;
    if ((name & 0xF0) == banked) return transfer((tar_ & ~0xFU) | (name & 0xC), 4, reads, data);
    if (name != drw) return name == csw ? csw_ | 0x40 : name == tar ? tar_ : name == idr ? 0x24770011 : 0;
    const unsigned size = 1U << (csw_ & 3);
    const std::uint32_t value = transfer(tar_, size, reads, data);
    if ((csw_ & 0x10) != 0) tar_ += size;
    return value;
  }

  /// A locked chip shows its core, but none of its memory.
  std::uint32_t transfer(std::uint32_t address, unsigned size, bool reads, std::uint32_t data) {
    const unsigned lane = 8 * (address & 3);
    const bool is_open = !is_locked_ || CortexM3::system.holds(address);
    if (!reads) written_.insert(address);
    const auto value = is_open && reads ? cpu_.read(address, size) : std::nullopt;
    has_error_ = reads ? !value : !is_open || !cpu_.write(address, size, data >> lane);
    return value.value_or(0) << lane;
  }

  CortexM3& cpu_;
  bool is_locked_, has_error_ = false;
  std::uint32_t result_ = 0, control_ = 0, select_ = 0, csw_ = 0, tar_ = 0;
  std::set<std::uint32_t> written_;
};

/// The state machine of IEEE 1149.1.
class TestAccessPort {
 public:
  explicit TestAccessPort(DebugPort& port) : port_(port) {}

  bool output() const { return (shift_ & 1) != 0; }

  void set_pins(bool clock, bool mode, bool input) {
    if (std::exchange(clock_, clock) || !clock) return;
    if (state_ == capture_ir) load(1, 4);
    if (state_ == capture_dr) capture();
    if (state_ == shift_dr || state_ == shift_ir)
      shift_ = shift_ >> 1 | std::uint64_t{input} << (length_ - 1);
    state_ = transitions[state_][mode ? 1 : 0];
    if (state_ == test_reset) instruction_ = idcode;
    if (state_ == update_ir) instruction_ = shift_;
    if (state_ == update_dr && (instruction_ == dpacc || instruction_ == apacc))
      port_.update(instruction_ == apacc, shift_);
  }

 private:
  enum State {
    test_reset,
    idle,
    select_dr,
    capture_dr,
    shift_dr,
    exit1_dr,
    pause_dr,
    exit2_dr,
    update_dr,
    select_ir,
    capture_ir,
    shift_ir,
    exit1_ir,
    pause_ir,
    exit2_ir,
    update_ir
  };
  static constexpr State transitions[][2] = {
      {idle, test_reset},    {idle, select_dr},        {capture_dr, select_ir}, {shift_dr, exit1_dr},
      {shift_dr, exit1_dr},  {pause_dr, update_dr},    {pause_dr, exit2_dr},    {shift_dr, update_dr},
      {idle, select_dr},     {capture_ir, test_reset}, {shift_ir, exit1_ir},    {shift_ir, exit1_ir},
      {pause_ir, update_ir}, {pause_ir, exit2_ir},     {shift_ir, update_ir},   {idle, select_dr}};
  static constexpr std::uint64_t abort_access = 8, dpacc = 0xA, apacc = 0xB, idcode = 0xE;

  void load(std::uint64_t value, unsigned length) {
    shift_ = value;
    length_ = length;
  }

  void capture() {
    if (instruction_ == idcode) return load(0x4BA00477, 32);
    const bool is_access = instruction_ == dpacc || instruction_ == apacc || instruction_ == abort_access;
    load(is_access ? port_.capture() : 0, is_access ? 35 : 1);
  }

  DebugPort& port_;
  State state_ = test_reset;
  bool clock_ = false;
  std::uint64_t instruction_ = idcode, shift_ = 0;
  unsigned length_ = 1;
};

void serve(RealClock& clock, Stream& openocd, CortexM3& cpu, TestAccessPort& pins) {
  for (;; cpu.run(2000)) {
    Bytes answers;
    for (const char command : openocd.read(cpu.is_halted() ? never : clock.now() + 100us)) {
      if (command >= '0' && command <= '7')
        pins.set_pins((command & 4) != 0, (command & 2) != 0, (command & 1) != 0);
      if (command == 'R') answers += pins.output() ? '1' : '0';
    }
    openocd.write(answers);
  }
}

}  // namespace
}  // namespace feeler::test

int main(int argc, char** argv) {
  using namespace feeler;
  if (argc < 2) return 2;
  RealClock clock;
  test::CortexM3 cpu{ElfFile(argv[1])};
  test::DebugPort port(cpu, argc > 2);
  test::TestAccessPort pins(port);
  TcpListener listener(clock, {"127.0.0.1", 0});
  fmt::print("{}\n", listener.endpoint().port);
  std::fflush(stdout);
  try {
    test::serve(clock, *listener.accept(never), cpu, pins);
  } catch (const LinkError&) {
    for (const std::uint32_t address : port.written()) fmt::print("{:#x}\n", address);
  }
}
