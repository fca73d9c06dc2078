#include "host/probe/post_mortem.hpp"

#include <algorithm>

#include "base/endian.hpp"
#include "host/elf/instruction.hpp"

namespace feeler {
namespace {

/// Of the stack, in the search for return addresses.
constexpr std::uint32_t scanned_bytes = 1024;

/// As much as is there.
std::vector<std::uint32_t> read_words(Chip& chip, std::uint32_t address, std::size_t count) {
  constexpr std::size_t piece = 16;
  std::vector<std::uint32_t> words;
  while (words.size() < count) {
    const auto bytes =
        chip.client().try_read(address + 4 * words.size(), 4 * std::min(piece, count - words.size()));
    if (!bytes) break;
    for (std::size_t at = 0; at < bytes->size(); at += 4)
      words.push_back(little_endian<std::uint32_t>(*bytes, at));
  }
  return words;
}

}  // namespace

PostMortem::PostMortem(const Firmware& firmware, const Injection* injection)
    : isa_(firmware.isa()), injection_(injection) {
  for (const ElfFile& file : firmware.files()) files_.push_back(&file);
  if (injection != nullptr) files_.push_back(&injection->elf());
  for (const ElfFile* file : files_) symbols_.add(file->path);
}

Fault PostMortem::examine(Chip& chip, Fault::Cause cause) const {
  Fault fault{.cause = cause, .registers = chip.registers()};
  fault.pc = fault.registers[chip.pc_number()];
  if (isa_ == Isa::thumb) leave_handler(chip, fault);
  if (isa_ == Isa::rv32 && injection_ != nullptr) leave_trap(chip, fault);
  if (!fault.pc) return fault;
  fault.lr = fault.registers[lr_of(isa_)];
  add_backtrace(chip, fault);
  return fault;
}

/// Goes back from a Cortex-M's fault handler to the code that it interrupted.
void PostMortem::leave_handler(Chip& chip, Fault& fault) const {
  constexpr std::uint32_t nmi = 2, last_fault = 7, cfsr = 0xE000ED28, mmfar = 0xE000ED34, bfar = 0xE000ED38;
  constexpr std::uint32_t fetch_failed = 1U << 0 | 1U << 8 | 1U << 17;
  constexpr std::uint32_t stack_broken = 1U << 3 | 1U << 4 | 1U << 11 | 1U << 12 | 1U << 20;
  std::vector<std::uint32_t>& registers = fault.registers;
  const std::uint32_t exception = registers.back() & 0x1FF, exc_return = registers[lr_of(isa_)];
  if (exception < nmi || exception > last_fault) return;
  fault.cause = exception == nmi ? Fault::Cause::watchdog : Fault::Cause::exception;
  const std::uint32_t status = chip.client().try_read_word(cfsr).value_or(0);
  if (status != 0) fault.status = status;
  if ((status & (1U << 7 | 1U << 15)) != 0)
    fault.address = chip.client().try_read_word((status & 1U << 7) != 0 ? mmfar : bfar);
  if (exc_return >> 24 != 0xFF) return;  // the handler has called something

  const auto stack = (exc_return & 4) != 0 ? process_stack(chip) : registers[sp_of(isa_)];
  const auto frame =
      stack && (status & stack_broken) == 0 ? read_words(chip, *stack, 8) : std::vector<std::uint32_t>();
  fault.pc.reset();
  if (frame.size() != 8) return;
  constexpr unsigned stacked[] = {0, 1, 2, 3, 12, 14, 15, 16};
  for (std::size_t i = 0; i < frame.size(); ++i) registers[stacked[i]] = frame[i];
  const bool has_floats = (exc_return & 0x10) == 0, was_padded = (frame.back() & 0x200) != 0;
  registers[sp_of(isa_)] = *stack + (has_floats ? 0x68 : 0x20) + (was_padded ? 4 : 0);
  fault.pc = registers[chip.pc_number()];
  if ((status & fetch_failed) != 0) fault.address = fault.pc;
}

std::optional<std::uint32_t> PostMortem::process_stack(Chip& chip) const {
  // The servers of real probes list MSP and PSP after xPSR. QEMU lists neither.
  if (!chip.is_emulated()) return chip.client().registers(19).back();
  if (injection_ == nullptr) return std::nullopt;
  constexpr std::uint32_t mrs_size = 4;
  const std::uint32_t start = injection_->address_of("feeler_inject_read_psp");
  chip.client().set_register(chip.pc_number(), start);
  if (!chip.run_to(start + mrs_size, 5s)) return std::nullopt;
  return chip.registers().front();
}

void PostMortem::leave_trap(Chip& chip, Fault& fault) const {
  const auto trap = read_words(chip, injection_->address_of("feeler_inject_trap"), 5);
  if (trap.size() != 5 || trap[3] != 2) return;
  // The handler may have been halted before it had put its scratch registers back.
  fault.registers[6] = trap[4];
  fault.registers[chip.pc_number()] = trap[0];
  fault.cause = Fault::Cause::exception;
  fault.pc = trap[0];
  fault.status = trap[1];
  constexpr std::uint32_t illegal_instruction = 2, breakpoint = 3;
  if (trap[1] != illegal_instruction && trap[1] != breakpoint) fault.address = trap[2];
}

const ElfFile* PostMortem::file_with_code_at(std::uint32_t address) const {
  const auto found =
      std::ranges::find_if(files_, [&](const ElfFile* file) { return file->is_code(address); });
  return found != files_.end() ? *found : nullptr;
}

bool PostMortem::follows_call(std::uint32_t address) const {
  if ((address & 1) != (isa_ == Isa::thumb ? 1U : 0U)) return false;
  address &= ~1U;
  const ElfFile* file = file_with_code_at(address - 2);
  return file != nullptr &&
         std::ranges::any_of(std::initializer_list<std::uint32_t>{2, 4}, [&](std::uint32_t size) {
           const Instruction call =
               decode_instruction(isa_, file->bytes_at(address - size, 4), address - size);
           return call.size == size && call.flow == Instruction::Flow::call;
         });
}

std::vector<std::uint32_t> PostMortem::return_addresses(Chip& chip, const Fault& fault) const {
  const WordReader read = [&](std::uint32_t address) { return chip.client().try_read_word(address); };
  FrameRegisters registers(fault.registers.begin(), fault.registers.begin() + chip.pc_number());
  auto& link = registers[lr_of(isa_)];
  std::vector<std::uint32_t> found;
  for (std::uint32_t pc = *fault.pc; found.size() + 1 < Fault::most_frames; pc = (found.back() & ~1U) - 2) {
    const ElfFile* file = file_with_code_at(pc);
    const bool is_described = file != nullptr && unwind_frame(*file, pc, registers, read);
    const bool has_caller = link && follows_call(*link);
    if (has_caller) found.push_back(*link);
    // After a call of something that is no function, the caller's registers are still as it left them.
    const bool is_stray_call = link && (file == nullptr || pc == 0 || fault.address == pc);
    link.reset();
    if (has_caller && (is_described || is_stray_call)) continue;
    if (is_described) break;
    // With no unwind table, what looks like a return address on the stack is the best guess.
    for (const std::uint32_t word :
         read_words(chip, registers[sp_of(isa_)].value_or(0) & ~3U, scanned_bytes / 4)) {
      if (follows_call(word) && (found.empty() || word != found.back())) found.push_back(word);
    }
    break;
  }
  return found;
}

void PostMortem::add_backtrace(Chip& chip, Fault& fault) const {
  fault.backtrace = {{*fault.pc, symbols_.find(*fault.pc).value_or(CodePlace{})}};
  for (const std::uint32_t address : return_addresses(chip, fault)) {
    const CodePlace place = symbols_.find((address & ~1U) - 2).value_or(CodePlace{});
    const bool is_shim = injection_ != nullptr && injection_->is_own_source(place.file);
    if (is_shim && place.file.ends_with("/string.c")) continue;
    if (is_shim || fault.backtrace.size() == Fault::most_frames) break;
    fault.backtrace.push_back({address & ~1U, place});
  }
  for (StackFrame& frame : fault.backtrace) {
    // Those sources are in a temporary folder.
    if (injection_ != nullptr && injection_->is_own_source(frame.place.file)) frame.place.file.clear();
  }
}

bool PostMortem::is_under_injected_code(Chip& chip, const Fault& fault, std::uint32_t stack_top) const {
  const auto is_injected = [&](std::uint32_t address) { return injection_->code().holds(address); };
  const std::uint32_t depth = stack_top - fault.registers[sp_of(isa_)];
  const std::uint32_t size = std::min(depth, scanned_bytes) & ~3U;
  return is_injected(fault.pc.value_or(0)) || is_injected(fault.lr.value_or(0)) ||
         (static_cast<std::int32_t>(depth) > 0 &&
          std::ranges::any_of(read_words(chip, stack_top - size, size / 4), is_injected));
}

}  // namespace feeler
