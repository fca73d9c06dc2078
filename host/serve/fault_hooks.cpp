#include "host/serve/fault_hooks.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>

namespace feeler {
namespace {

/// A signal handler can reach nothing but statics. They are written once, in the forked process.
struct {
  feeler_record* record = nullptr;
  const void* module = nullptr;
} hooks;

const void* module_of(const void* address) {
  Dl_info info{};
  return ::dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

/// Zero for an address outside the target's module.
std::uint32_t offset_of(const void* address) {
  if (module_of(address) != hooks.module) return 0;
  return static_cast<std::uint32_t>(static_cast<const char*>(address) -
                                    static_cast<const char*>(hooks.module));
}

struct Registers {
  const void* pc = nullptr;
  /// Holds the return address, straight after a call.
  const void* const* link = nullptr;
};

// NOLINTBEGIN(performance-no-int-to-ptr)
Registers registers_of([[maybe_unused]] const mcontext_t& cpu) {
#if defined(__x86_64__)
  return {reinterpret_cast<void*>(cpu.gregs[REG_RIP]), reinterpret_cast<void**>(cpu.gregs[REG_RSP])};
#elif defined(__aarch64__)
  return {reinterpret_cast<void*>(cpu.pc), reinterpret_cast<const void* const*>(&cpu.regs[30])};
#elif defined(__arm__)
  return {reinterpret_cast<void*>(cpu.arm_pc), reinterpret_cast<const void* const*>(&cpu.arm_lr)};
#else
  return {};
#endif
}
// NOLINTEND(performance-no-int-to-ptr)

/// Each step that reads the stack may fault again, so what is known is recorded before it.
[[noreturn]] void report(std::uint32_t cause, std::uint32_t status, std::uint32_t address, Registers cpu) {
  std::uint32_t pc = offset_of(cpu.pc);
  const auto record = [&](std::uint32_t lr) {
    feeler_record_fault(hooks.record, cause, pc, lr, status, address);
  };
  record(0);
  if (cpu.link != nullptr && module_of(cpu.pc) == nullptr) {
    // A call through a wild pointer, reported as a CPU reports a failed fetch.
    pc = address = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(cpu.pc));
    record(0);
    record(offset_of(*cpu.link));
    ::_exit(1);
  }
  std::array<void*, 64> frames{};
  const int count = ::backtrace(frames.data(), frames.size());
  bool past_handler = cpu.pc == nullptr;
  for (int index = 0; index < count; ++index) {
    const std::uint32_t offset = past_handler ? offset_of(frames[index]) : 0;
    past_handler = past_handler || frames[index] == cpu.pc;
    if (offset == 0) continue;
    if (pc != 0) {
      record(offset);
      break;
    }
    pc = offset - 1;  // a return address lies after its call
    record(0);
  }
  ::_exit(1);
}

void on_signal(int number, siginfo_t* info, void* context) {
  const bool has_address = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0;
  report(number == watchdog_signal ? FEELER_FAULT_WATCHDOG
         : number == SIGABRT       ? FEELER_FAULT_ASSERT
                                   : FEELER_FAULT_EXCEPTION,
         number == watchdog_signal ? 0 : number,
         has_address ? static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(info->si_addr)) : 0,
         registers_of(static_cast<ucontext_t*>(context)->uc_mcontext));
}

}  // namespace

void install_fault_hooks(feeler_record& record, const void* target) {
  hooks = {&record, module_of(target)};
  // The first backtrace loads a library, which a handler could not do with a damaged heap.
  void* frame = nullptr;
  ::backtrace(&frame, 1);

  static std::array<char, 256 << 10> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  ::sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigfillset(&action.sa_mask);
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS, watchdog_signal}) {
    ::sigaction(number, &action, nullptr);
  }
  std::atexit([] { report(FEELER_FAULT_ASSERT, 0, 0, {}); });
}

}  // namespace feeler
