#include "host/probe/chip.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/url.hpp"

namespace feeler {
namespace {

constexpr std::uint32_t dwt_ctrl = 0xE0001000, fp_ctrl = 0xE0002000, vtor = 0xE000ED08, shcsr = 0xE000ED24;
/// RISC-V has no register that counts them, and few chips have less.
constexpr std::size_t usual_triggers = 2;

std::optional<std::int64_t> xml_number(std::string_view element, const std::string& name) {
  const std::size_t at = element.find(name + "=");
  if (at == std::string_view::npos || at + name.size() + 2 > element.size()) return std::nullopt;
  element.remove_prefix(at + name.size() + 2);
  return parse_integer(element.substr(0, element.find_first_of("\"'")));
}

bool is_flash_in(std::string_view memory_map, Span ram) {
  while (!memory_map.empty()) {
    const std::string_view element = take_until(memory_map, '>');
    const auto start = xml_number(element, "start"), length = xml_number(element, "length");
    const bool is_flash =
        element.find("flash") != std::string_view::npos || element.find("rom") != std::string_view::npos;
    if (is_flash && start && length &&
        ram.overlaps({static_cast<std::uint32_t>(*start), static_cast<std::uint32_t>(*length)}))
      return true;
  }
  return false;
}

}  // namespace

Chip::Chip(Clock& clock, std::unique_ptr<Stream> stream, const Firmware& firmware,
           const ProbeSettings& settings)
    : clock_(clock), firmware_(firmware), settings_(settings), client_(clock, std::move(stream)) {
  const bool is_thumb = isa() == Isa::thumb;
  if (client_.description().find(is_thumb ? "riscv" : "<architecture>arm") != std::string::npos) {
    throw UsageError(
        fmt::format("the firmware is for {}, and the GDB server at {} has {} CPU",
                    is_thumb ? "Arm" : "RISC-V", client_.name(), is_thumb ? "a RISC-V" : "an Arm"),
        "correct elf or link.url");
  }
  const std::uint32_t unit = is_thumb && !is_emulated() ? client_.try_read_word(fp_ctrl).value_or(0) : 0;
  const std::size_t counted = (unit >> 4 & 0xF) | (unit >> 8 & 0x70);
  const std::size_t known = is_emulated() ? SIZE_MAX : counted != 0 ? counted : usual_triggers;
  breakpoint_limit_ = std::min(settings.breakpoints.value_or(known), counted != 0 ? counted : SIZE_MAX);
}

Chip::~Chip() {
  if (client_.is_broken()) return;
  try {
    client_.set_timeout(1s);
    reset();
    if (client_.server() == gdb::Server::openocd) client_.monitor("resume");
    client_.detach();
  } catch (const Error&) {
    return;  // the next connection resets it anyway
  } catch (const Cancelled&) {
    return;
  }
}

void Chip::halt() {
  if (client_.is_running()) client_.halt();
}

void Chip::reset() {
  halt();
  set_breakpoints({});
  set_watchpoints({});
  if (!settings_.reset_commands) return client_.reset();
  for (const std::string& command : *settings_.reset_commands) {
    if (client_.monitor(command)) continue;
    throw LinkError(
        fmt::format("the GDB server at {} refuses the command {}{}", client_.name(), quote(command),
                    client_.console().empty() ? "" : ", saying " + quote(client_.console(), 200)),
        "correct reset.monitor");
  }
}

bool Chip::run_to(std::uint32_t address, Duration limit) {
  set_breakpoints({address});
  for (const Time deadline = clock_.now() + limit; pc() != address && clock_.now() < deadline;) {
    // OpenOCD looks for a halt only every 100 ms, unless it is asked for one.
    client_.resume();
    if (!client_.wait(clock_.now() + 10ms)) client_.halt();
  }
  set_breakpoints({});
  return pc() == address;
}

void Chip::run_for(Duration time) {
  constexpr std::uint32_t exception_number = 0x1FF, it_state = 0x0600FC00;
  for (int attempt = 0; attempt < 200; ++attempt, time = 100us) {
    client_.resume();
    if (!client_.wait(clock_.now() + time)) client_.halt();
    if (isa() != Isa::thumb || (registers().back() & (exception_number | it_state)) == 0) return;
  }
  throw LinkError(fmt::format("the firmware stays in an exception handler, at {:#010x}", pc()),
                  "check that it starts properly, or name an earlier point as inject.start");
}

void Chip::set_breakpoints(const std::set<std::uint32_t>& wanted) {
  if (wanted.size() > breakpoint_limit_) {
    throw UsageError(fmt::format("this set-up needs {}, and the chip has {}",
                                 count_of(wanted.size(), "breakpoint"), breakpoint_limit_),
                     "name fewer functions in link.panic, or correct link.breakpoints");
  }
  for (auto each = breakpoints_.begin(); each != breakpoints_.end();) {
    const bool stays = wanted.contains(*each);
    if (!stays) client_.remove(gdb::Trigger::breakpoint, *each, 2);
    each = stays ? std::next(each) : breakpoints_.erase(each);
  }
  for (const std::uint32_t address : wanted) {
    if (breakpoints_.contains(address)) continue;
    if (!client_.insert(gdb::Trigger::breakpoint, address, 2)) {
      throw UsageError(fmt::format("the chip refuses a hardware breakpoint at {:#010x}, with {} set", address,
                                   breakpoints_.size()),
                       "give their number as link.breakpoints; a Cortex-M0 to M4 has none for code in RAM");
    }
    breakpoints_.insert(address);
  }
}

void Chip::set_watchpoints(const std::set<std::uint32_t>& wanted) {
  for (const std::uint32_t address : watchpoints_) client_.remove(gdb::Trigger::watchpoint, address, 1);
  watchpoints_.clear();
  for (const std::uint32_t address : wanted) {
    if (!client_.insert(gdb::Trigger::watchpoint, address, 1)) {
      throw UsageError(fmt::format("the chip refuses a watchpoint, with {} set", watchpoints_.size()),
                       "name fewer buffers in inject.guard");
    }
    watchpoints_.insert(address);
  }
}

std::optional<gdb::Stop> Chip::find_dropped_stop() {
  if (!is_emulated() || watchpoints_.empty() || breakpoints_.contains(pc())) return std::nullopt;
  const gdb::Stop stop = client_.step();
  return stop.watched ? std::optional(stop) : std::nullopt;
}

std::uint32_t Chip::vector_table() { return client_.try_read_word(vtor).value_or(0); }

std::set<std::uint32_t> Chip::fault_handlers(bool with_interrupts) {
  constexpr unsigned hard_fault = 3, usage_fault = 6, first_enable_bit = 16;
  std::set<std::uint32_t> handlers;
  if (isa() != Isa::thumb) return handlers;
  const std::uint32_t table = vector_table();
  // While interrupts are masked, every fault becomes a HardFault.
  const std::uint32_t enabled =
      with_interrupts ? client_.try_read_word(shcsr).value_or(0) >> first_enable_bit : 0;
  for (unsigned number = hard_fault; number <= usage_fault; ++number) {
    if (number != hard_fault && (enabled >> (number - hard_fault - 1) & 1) == 0) continue;
    if (const auto handler = client_.try_read_word(table + 4 * number)) handlers.insert(*handler & ~1U);
  }
  return handlers;
}

bool Chip::has_cycle_counter() {
  constexpr std::uint32_t no_counter = 1U << 25;
  // An emulator's counter follows the PC's clock, and is noise.
  if (is_emulated() || isa() == Isa::rv32) return !is_emulated();
  const std::uint32_t control = client_.try_read_word(dwt_ctrl).value_or(0);
  const bool is_baseline = (client_.try_read_word(0xE000ED00).value_or(0) >> 16 & 0xF) != 0xF;  // from CPUID
  return control != 0 && (control & no_counter) == 0 && !is_baseline;
}

void Chip::verify() {
  for (const ElfFile& file : firmware_.files()) {
    for (const ElfSection& section : file.sections) {
      // What is loaded straight into RAM changes as the firmware runs.
      if (!section.is_writable || section.load_address != section.span.start) verify_section(file, section);
    }
  }
}

void Chip::verify_section(const ElfFile& file, const ElfSection& section) {
  const auto held = client_.try_read(section.load_address, section.bytes.size());
  if (held == section.bytes) return;
  const std::string name = file.path.filename();
  if (!held || (section.is_code && held->find_first_not_of(held->front()) == Bytes::npos)) {
    throw LinkError(
        fmt::format("the chip's memory at {:#010x}, where {} has {}, {}", section.load_address, name,
                    section.name,
                    held ? "reads as nothing but " + to_hex(held->substr(0, 1)) : "cannot be read"),
        "the chip is locked or erased, or the file is for another chip; unlocking usually erases the flash");
  }
  throw UsageError(
      fmt::format("the device does not hold {}: they differ at {:#010x}, in {}", name,
                  section.load_address + common_prefix_size(*held, section.bytes), section.name),
      "give the ELF file of the firmware that is flashed; if a tool patches the image after linking, "
      "set link.verify = false");
}

void Chip::test_ram(Span ram) {
  constexpr const char* remedy = "correct inject.ram and inject.size from the chip's data sheet";
  if (is_flash_in(client_.memory_map(), ram))
    throw UsageError(fmt::format("the GDB server says that {} is flash, not RAM", ram.text()), remedy);
  for (const std::uint32_t address : {ram.start, ram.start + ram.size - 4}) {
    auto bytes = client_.try_read(address, 4);
    if (bytes) std::ranges::for_each(*bytes, [](char& byte) { byte = static_cast<char>(~byte); });
    if (bytes && client_.try_write(address, *bytes) && client_.try_read(address, 4) == bytes) continue;
    throw UsageError(fmt::format("there is no RAM at {:#010x}, or it is switched off", address), remedy);
  }
}

}  // namespace feeler
