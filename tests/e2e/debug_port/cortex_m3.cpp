#include "tests/e2e/debug_port/cortex_m3.hpp"

#include <utility>

namespace feeler::test {
namespace {

enum : std::uint32_t {
  dwt_ctrl = 0xE0001000,
  dwt_cyccnt = 0xE0001004,
  fp_ctrl = 0xE0002000,
  fp_comp = 0xE0002008,
  cpuid = 0xE000ED00,
  aircr = 0xE000ED0C,
  cfsr = 0xE000ED28,
  dfsr = 0xE000ED30,
  dhcsr = 0xE000EDF0,
  dcrsr = 0xE000EDF4,
  dcrdr = 0xE000EDF8,
  demcr = 0xE000EDFC
};
enum : std::uint32_t { by_request = 1, by_breakpoint = 2, by_vector_catch = 8 };
constexpr std::uint32_t comparators = 6;

int unicorn_id(std::uint32_t number) {
  constexpr int others[] = {UC_ARM_REG_SP,   UC_ARM_REG_LR, UC_ARM_REG_PC,
                            UC_ARM_REG_XPSR, UC_ARM_REG_SP, UC_ARM_REG_PSP};
  return number < 13 ? UC_ARM_REG_R0 + static_cast<int>(number) : others[number - 13];
}

}  // namespace

CortexM3::CortexM3(const ElfFile& firmware) {
  uc_open(UC_ARCH_ARM, static_cast<uc_mode>(UC_MODE_THUMB | UC_MODE_MCLASS), &engine_);
  uc_mem_map(engine_, flash.start, flash.size, UC_PROT_READ | UC_PROT_EXEC);
  uc_mem_map(engine_, ram.start, ram.size, UC_PROT_ALL);
  uc_mmio_map(
      engine_, system.start, system.size,
      [](uc_engine*, std::uint64_t offset, unsigned, void* self) -> std::uint64_t {
        return static_cast<CortexM3*>(self)->read_system(system.start + offset);
      },
      this,
      [](uc_engine*, std::uint64_t offset, unsigned, std::uint64_t value, void* self) {
        static_cast<CortexM3*>(self)->write_system(system.start + offset, value);
      },
      this);
  for (const ElfSection& section : firmware.sections)
    uc_mem_write(engine_, section.load_address, section.bytes.data(), section.bytes.size());
  const uc_cb_hookcode_t on_step = [](uc_engine*, std::uint64_t pc, std::uint32_t, void* self) {
    static_cast<CortexM3*>(self)->step_begins(pc);
  };
  uc_hook hook = 0;
  uc_hook_add(engine_, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(on_step), this, 1, 0);
  reset();
}

std::uint32_t CortexM3::get(int id) {
  std::uint32_t value = 0;
  uc_reg_read(engine_, id, &value);
  return value;
}

void CortexM3::set(int id, std::uint32_t value) {
  if (id == UC_ARM_REG_PC) value |= 1;
  uc_reg_write(engine_, id, &value);
}

void CortexM3::reset() {
  set(UC_ARM_REG_XPSR, 1 << 24);
  set(UC_ARM_REG_SP, *read(0, 4));
  set(UC_ARM_REG_PC, *read(4, 4));
  exception_ = registers_[cfsr] = 0;
  was_reset_ = true;
  is_halted_ = false;
  if ((registers_[demcr] & 1) != 0) halt(by_vector_catch);
}

void CortexM3::halt(std::uint32_t reason) {
  is_halted_ = true;
  registers_[dfsr] |= reason;
  registers_[dhcsr] |= 2;
}

void CortexM3::step_begins(std::uint32_t pc) {
  last_pc_ = pc;
  if (breakpoints_.contains(pc)) halt(by_breakpoint);
  if (is_halted_ || static_cast<std::int32_t>(slice_end_ - cycles_) <= 0) {
    uc_emu_stop(engine_);
  } else {
    ++cycles_;
  }
}

void CortexM3::run(unsigned instructions) {
  if (is_halted_) return;
  slice_end_ = cycles_ + instructions;
  const uc_err error = uc_emu_start(engine_, get(UC_ARM_REG_PC) | 1, UINT32_MAX, 0, 0);
  if (error != UC_ERR_OK) enter_hard_fault(error);
}

void CortexM3::enter_hard_fault(uc_err error) {
  const bool is_data =
      error == UC_ERR_READ_UNMAPPED || error == UC_ERR_WRITE_UNMAPPED || error == UC_ERR_WRITE_PROT;
  registers_[cfsr] = is_data ? 1 << 9 : error == UC_ERR_FETCH_UNMAPPED ? 1 << 8 : 1 << 16;
  const std::uint32_t sp = get(UC_ARM_REG_SP), padding = sp & 4;
  const std::uint32_t frame[] = {get(UC_ARM_REG_R0),
                                 get(UC_ARM_REG_R1),
                                 get(UC_ARM_REG_R2),
                                 get(UC_ARM_REG_R3),
                                 get(UC_ARM_REG_R12),
                                 get(UC_ARM_REG_LR),
                                 is_data ? last_pc_ : get(UC_ARM_REG_PC),
                                 get(UC_ARM_REG_XPSR) | padding << 7};
  set(UC_ARM_REG_SP, sp - padding - sizeof frame);
  uc_mem_write(engine_, get(UC_ARM_REG_SP), frame, sizeof frame);
  set(UC_ARM_REG_XPSR, 1 << 24);
  set(UC_ARM_REG_LR, 0xFFFFFFF9);
  exception_ = 3;
  set(UC_ARM_REG_PC, *read(4 * exception_, 4));
}

std::optional<std::uint32_t> CortexM3::read(std::uint32_t address, unsigned size) {
  if (system.holds(address)) return read_system(address & ~3U) >> 8 * (address & 3);
  std::uint32_t value = 0;
  return uc_mem_read(engine_, address, &value, size) == UC_ERR_OK ? std::optional(value) : std::nullopt;
}

bool CortexM3::write(std::uint32_t address, unsigned size, std::uint32_t value) {
  if (system.holds(address)) write_system(address, value);
  return system.holds(address) ||
         (ram.holds(address) && uc_mem_write(engine_, address, &value, size) == UC_ERR_OK);
}

std::uint32_t CortexM3::read_system(std::uint32_t address) {
  const std::uint32_t stored = registers_[address];
  switch (address) {
    case cpuid:
      return 0x412FC231;
    case fp_ctrl:
      return comparators << 4 | (stored & 1);
    case dwt_ctrl:
      return 1U << 24 | (stored & 1);  // no profiling counters, but a cycle counter
    case dwt_cyccnt:
      return (registers_[dwt_ctrl] & 1) != 0 ? cycles_ : 0;
    case dhcsr:
      return stored | 1U << 16 | (is_halted_ ? 1U << 17 : 1U << 24) |
             (std::exchange(was_reset_, false) ? 1U << 25 : 0);
    default:
      return stored;
  }
}

void CortexM3::write_system(std::uint32_t address, std::uint32_t value) {
  if (address == aircr) {
    if (value >> 16 == 0x05FA && (value & 5) != 0) reset();
  } else if (address == dcrsr) {
    transfer_register(value);
  } else if (address == dfsr) {
    registers_[dfsr] &= ~value;
  } else if (address == dhcsr) {
    if (value >> 16 != 0xA05F) return;
    registers_[dhcsr] = value & 0xF;
    if ((value & 3) == 3 && !is_halted_) halt(by_request);
    is_halted_ = (value & 3) == 3;
    if (is_halted_ || (value & 5) != 5) return;
    run(1);
    halt(by_request);
  } else {
    registers_[address] = value;
    breakpoints_.clear();
    for (std::uint32_t i = 0; i < comparators && (registers_[fp_ctrl] & 1) != 0; ++i) {
      const std::uint32_t comparator = registers_[fp_comp + 4 * i];
      if ((comparator & 1) != 0)
        breakpoints_.insert((comparator & 0x1FFFFFFC) + (comparator >> 30 == 2 ? 2 : 0));
    }
  }
}

void CortexM3::transfer_register(std::uint32_t selector) {
  constexpr std::uint32_t pc = 15, xpsr = 16, psp = 18;
  const std::uint32_t number = selector & 0x7F;
  if ((selector & 1U << 16) == 0) {
    registers_[dcrdr] = number > psp ? 0 : get(unicorn_id(number)) | (number == xpsr ? exception_ : 0);
  } else if (number <= psp) {
    set(unicorn_id(number), number == xpsr ? registers_[dcrdr] & ~0x1FFU : registers_[dcrdr]);
    // The debugger may have loaded other code than Unicorn has translated.
    if (number == pc) uc_ctl_remove_cache(engine_, std::uint64_t{ram.start}, ram.end());
  }
}

}  // namespace feeler::test
