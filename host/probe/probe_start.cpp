// How a probe gets from a reset to a running shim.
#include <fmt/core.h>

#include <algorithm>

#include "base/endian.hpp"
#include "host/probe/probe.hpp"

namespace feeler {
namespace {

/// The shim and a small parser need this much of the firmware's stack.
constexpr std::uint32_t least_stack = 512;
/// Those that come with a C library. They get breakpoints only while two are left for other uses.
constexpr const char* usual_panics[] = {"__assert_func", "__stack_chk_fail", "abort"};

/// The first byte after a buffer.
std::uint32_t guard_of(const Firmware& firmware, const InjectSettings& inject, const std::string& name) {
  const Span buffer = firmware.require(name, "inject.guard").span;
  if (buffer.size == 0)
    throw UsageError("the size of " + name + " is not known", "remove it from inject.guard");
  const std::uint32_t behind = buffer.start + buffer.size;
  const ElfSymbol* next = firmware.object_at(behind);
  if (next != nullptr && std::ranges::count(inject.watched, next->name) == 0) {
    throw UsageError(
        fmt::format("{} lies right behind {}, so a write there need not be an overflow", next->name, name),
        fmt::format(
            "if no input may change {}, add it to inject.watch; if one may, remove {} from inject.guard",
            next->name, name));
  }
  return behind;
}

/// The address of the WFI after which the CPU has halted, if there is one.
std::optional<std::uint32_t> wfi_before(Chip& chip, std::uint32_t pc) {
  const std::uint32_t word = chip.client().try_read_word(pc - 4).value_or(0);
  if (chip.isa() == Isa::thumb) return word >> 16 == 0xBF30 ? std::optional(pc - 2) : std::nullopt;
  return word == 0x10500073 ? std::optional(pc - 4) : std::nullopt;
}

}  // namespace

void DebugProbe::prepare() {
  if (post_mortem_) return;
  const Firmware& code = firmware();
  if (const auto& inject = settings_.inject) {
    if (inject->start) start_address_ = code.address_of(*inject->start, "inject.start");
    if (!inject->start && !inject->start_after && settings_.can_reset()) {
      if (const auto main = code.find("main")) start_address_ = main->span.start & ~1U;
    }
    for (const std::string& name : inject->guarded) guards_.insert(guard_of(code, *inject, name));
    mailbox_address_ = injection_.emplace(clock_, code, settings_).address_of("feeler_mailbox");
  } else {
    const auto* name = std::get_if<std::string>(&settings_.mailbox);
    if (name != nullptr && !code.find(*name)) {
      throw UsageError(
          fmt::format("the board file has no [inject] table, and names no ELF file that has {}",
                      quote(*name)),
          "`feeler init --elf FILE` writes one; for a shim that is flashed, give elf or link.mailbox");
    }
    mailbox_address_ = code.address_of(settings_.mailbox, "link.mailbox");
  }
  post_mortem_.emplace(code, injection_ ? &*injection_ : nullptr);
}

bool DebugProbe::accesses_while_running() const {
  // A halt is also the quickest way to hear of a one-shot from OpenOCD.
  const bool can_access = chip_->server() == gdb::Server::openocd && chip_->isa() == Isa::thumb;
  return settings_.access_while_running.value_or(can_access) && one_shots_ == nullptr;
}

Mailbox::Options DebugProbe::mailbox_options() {
  const auto& inject = settings_.inject;
  return {.access_while_running = accesses_while_running(),
          .may_rest =
              inject && !inject->interrupts && !inject->watchdog_write && inject->watchdog_function.empty(),
          .find_dropped_stop = [this] { return chip_->find_dropped_stop(); }};
}

void DebugProbe::start() {
  gdb::Client& client = chip_->client();
  chip_->halt();
  // The first two words of the record say which input was running.
  const Bytes place = injection_ && mailbox_
                          ? client.try_read(injection_->address_of("feeler_inject_record"), 8).value_or("")
                          : "";
  is_up_ = false;
  mailbox_.reset();
  fault_.reset();
  unread_.clear();
  boot_firmware();
  if (injection_) {
    load(place);
    choose_breakpoints();
  } else if (settings_.can_reset() && Mailbox::find(clock_, client, mailbox_address_, {})) {
    client.write(mailbox_address_, Bytes(4, '\0'));  // it is left from before the reset
  }
  is_checked_ = true;

  // QEMU lets a CPU sleep on in WFI, wherever its PC is set. So it has to be stopped before it gets there.
  const auto wfi = injection_ && !start_address_ && chip_->is_emulated() ? wfi_before(*chip_, taken_over_at_)
                                                                         : std::nullopt;
  if (!await_shim(wfi ? 300ms : settings_.boot_time)) {
    if (!wfi || fault_) fail_to_start();
    start_address_ = wfi;
    return start();
  }
  // The start-up code, or the adapter's, may have moved the vector table.
  chip_->halt();
  is_up_ = true;
  choose_breakpoints();
  chip_->set_watchpoints(guards_);
}

void DebugProbe::boot_firmware() {
  chip_->reset();
  bool is_verified = is_checked_ || !settings_.verify;
  try {
    if (!is_verified) chip_->verify();
    is_verified = true;
  } catch (const Error&) {
    // External flash can be read only once start-up code has mapped it.
    if (chip_->client().is_broken()) throw;
    chip_->client().resume();
    if (!chip_->client().wait(clock_.now() + 200ms)) chip_->halt();
  }
  if (!is_verified) {
    chip_->verify();
    chip_->reset();
  }
  if (injection_) run_to_start(settings_.boot_time);
}

void DebugProbe::run_to_start(Duration limit) {
  if (!start_address_) return chip_->run_for(settings_.inject->start_after.value_or(100ms));
  if (chip_->run_to(*start_address_, limit)) return;
  const Fault fault = post_mortem_->examine(*chip_, Fault::Cause::silence);
  throw LinkError(
      fmt::format("the firmware did not reach {:#010x} within {} of its reset: it is at {:#010x} {}",
                  *start_address_, format_duration(limit), fault.pc.value_or(0),
                  fault.backtrace.empty() ? "" : fault.backtrace.front().place.function),
      "name a point that it reaches as inject.start, or raise reset.boot_time");
}

void DebugProbe::load(ByteView place) {
  const InjectSettings& inject = *settings_.inject;
  gdb::Client& client = chip_->client();
  const std::vector<std::uint32_t> registers = chip_->registers();
  const std::uint32_t sp = registers[sp_of(chip_->isa())];
  taken_over_at_ = registers[chip_->pc_number()];
  if (settings_.can_reset() && inject.ram.overlaps({sp - least_stack, least_stack + 1})) {
    throw UsageError(
        fmt::format("the RAM to inject into, {}, holds the firmware's stack, which is at {:#010x}",
                    inject.ram.text(), sp),
        "choose RAM that ends well below the stack, under [inject]");
  }
  if (!is_checked_) chip_->test_ram(inject.ram);
  for (const ElfSection& section : injection_->elf().sections)
    client.write(section.span.start, section.bytes);
  client.write(injection_->address_of("feeler_inject_record"), place);
  client.write(mailbox_address_, Bytes(4, '\0'));

  // Without a reset, the stack pointer may be that of an earlier injection, and would sink each time.
  const bool has_own_stack = inject.own_stack || !settings_.can_reset();
  stack_top_ = (has_own_stack ? static_cast<std::uint32_t>(injection_->spare().end()) : sp) & ~15U;
  client.set_register(sp_of(chip_->isa()), stack_top_);
  const unsigned first_argument = chip_->isa() == Isa::thumb ? 0 : 10;
  client.set_register(first_argument, (inject.cycles ? *inject.cycles : chip_->has_cycle_counter()) ? 1 : 0);
  client.set_register(first_argument + 1, load_vector_table());
  client.set_register(chip_->pc_number(), injection_->address_of("feeler_inject_main"));
}

/// QEMU runs the code near a breakpoint one instruction at a time, and a fault handler may lie beside the
/// parser. So there, a copy of the vector table catches faults, if there is room for one. Zero for none.
std::uint32_t DebugProbe::load_vector_table() {
  constexpr std::uint32_t size = 1024, hard_fault = 3;
  const Span spare = injection_->spare(), table{(spare.start + size - 1) / size * size, size};
  if (!chip_->is_emulated() || chip_->isa() != Isa::thumb || settings_.inject->interrupts ||
      settings_.inject->own_stack || !settings_.can_reset() || table.end() > spare.end()) {
    return 0;
  }
  auto vectors = chip_->client().try_read(chip_->vector_table(), size);
  if (!vectors) return 0;
  vectors->replace(4 * hard_fault, 4,
                   little_endian_bytes(injection_->address_of("feeler_inject_fault") | 1, 4));
  chip_->client().write(table.start, *vectors);
  return table.start;
}

void DebugProbe::choose_breakpoints() {
  handlers_ = chip_->fault_handlers(!injection_ || settings_.inject->interrupts);
  if (injection_ && chip_->isa() == Isa::thumb)
    handlers_.erase(injection_->address_of("feeler_inject_fault"));
  panics_.clear();
  for (const std::string& name : settings_.panics.value_or(std::vector<std::string>()))
    panics_.insert(firmware_->address_of(name, "link.panic"));
  for (const char* name : usual_panics) {
    const auto function = settings_.panics ? std::nullopt : firmware_->find(name);
    if (function && handlers_.size() + panics_.size() + 2 < chip_->breakpoint_limit())
      panics_.insert(function->span.start);
  }
  arm();
}

/// Waits until it has greeted, unless it has been running all along.
bool DebugProbe::await_shim(Duration limit) {
  gdb::Client& client = chip_->client();
  const Time deadline = clock_.now() + limit;
  for (Duration pause = 500us; !mailbox_ && !fault_ && clock_.now() < deadline;
       pause = std::min<Duration>(2 * pause, 50ms)) {
    client.resume();
    const auto stop = client.wait(clock_.now() + pause);
    take_stop(stop ? *stop : client.halt());
    mailbox_ = Mailbox::find(clock_, client, mailbox_address_, mailbox_options());
  }
  if (mailbox_ && injection_) unread_ = read(deadline);
  return mailbox_ && !fault_ && (!injection_ || !unread_.empty());
}

void DebugProbe::fail_to_start() {
  chip_->halt();
  const Fault fault = fault_ ? *fault_ : post_mortem_->examine(*chip_, Fault::Cause::silence);
  std::string where = fault.describe();
  for (const StackFrame& frame : fault.backtrace) {
    if (!frame.place.function.empty()) where += ", in " + frame.place.function;
  }
  if (!injection_) {
    throw LinkError(fmt::format("no mailbox appeared at {:#010x}: {}", mailbox_address_, where),
                    "check that the firmware calls feeler_mailbox_init()");
  }
  throw UsageError(
      "the injected code did not start: " + where,
      "check feeler_init() in the adapter, and that the CPU may run code from this RAM, uncached; an "
      "earlier inject.start comes before the firmware sets up its MPU and caches");
}

}  // namespace feeler
