"""The fault hooks in the secure state of a Cortex-M33, on QEMU's mps2-an505."""
import subprocess

import pytest
from adapters import SHIM, STRICT, run
from harness import SOURCE

LAYOUT = """
MEMORY { FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 1M  RAM (rw) : ORIGIN = 0x38000000, LENGTH = 1M }
board_stack_size = 4K;
ENTRY(board_boot)
INCLUDE sections.ld
"""
# It faults once. After the reset it ends the emulator, with status 0 if the record has the right PC.
FIRMWARE = r"""
#include "boards/common/start.h"
#include "feeler/cortex_m.h"
#define REGISTER(address) (*(volatile uint32_t*)(address))
enum { OPEN_RAM = 0x28200000, MAIN_STACK = OPEN_RAM + 0x400, PROCESS_STACK = OPEN_RAM + 0x800 };

__attribute__((section(".boot"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[3])(void);
} vectors = {board_stack_top, {board_boot, feeler_watchdog_handler, feeler_fault_handler}};

__attribute__((naked)) static void fault_here(void) { __asm__("udf #0"); }

static void leave(uint32_t status) {
  const uint32_t block[] = {0x20026, status};
  __asm__ volatile("movs r0, #0x20\n mov r1, %0\n bkpt 0xAB" ::"r"(block) : "r0", "r1", "memory");
}

int main(void) {
  const volatile uint32_t* word = feeler_cortex_m_record.word;
  const uint32_t place = NON_SECURE ? OPEN_RAM : (uint32_t)fault_here & ~1U;
  if (word[FEELER_RECORD_CAUSE] != FEELER_FAULT_NONE)
    leave(word[FEELER_RECORD_PC] != place ? 3 : word[FEELER_RECORD_STATUS] != 1U << 16 ? 4 : 0);
  if (!NON_SECURE) fault_here();

  REGISTER(0x58009018) = 0; /* the RAM's protection controller opens its first blocks */
  REGISTER(0x5800901C) = 0xFFFFFFFF;
  REGISTER(0xE000EDD8) = 0; /* and so does the SAU */
  REGISTER(0xE000EDDC) = OPEN_RAM;
  REGISTER(0xE000EDE0) = (OPEN_RAM + 0xFE0) | 1;
  REGISTER(0xE000EDD0) = 1;
  __asm__ volatile("dsb\n isb" ::: "memory");
  REGISTER(OPEN_RAM) = 0xDE00DE00; /* udf */
  __asm__ volatile("msr msp_ns, %0\n msr psp_ns, %1\n msr control_ns, %2\n isb\n bxns %3" ::"r"(MAIN_STACK),
                   "r"(PROCESS_STACK), "r"(CONTROL), "r"(OPEN_RAM) : "memory");
  return 0;
}
"""


@pytest.mark.parametrize("non_secure, control", [(0, 0), (1, 0), (1, 2)],
                         ids=["secure", "non-secure main stack", "non-secure process stack"])
def test_a_secure_handler_records_the_pc_and_status_of_either_state(tmp_path, non_secure, control):
    (tmp_path / "main.c").write_text(FIRMWARE)
    (tmp_path / "link.ld").write_text(LAYOUT)
    run("arm-none-eabi-gcc", "-mcpu=cortex-m33", "-mthumb", "-Os", *STRICT, "-DFEELER_SHIM_ENABLE",
        f"-DNON_SECURE={non_secure}", f"-DCONTROL={control}", "-I", SOURCE, "-I", SHIM / "include", "main.c",
        SOURCE / "boards/common/start.c", SHIM / "src/cortex_m.c", "-nostdlib",
        "-L", SOURCE / "boards/common", "-Tlink.ld", "-o", "firmware.elf", cwd=tmp_path)
    emulator = ["qemu-system-arm", "-machine", "mps2-an505", "-kernel", "firmware.elf", "-semihosting",
                "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "none"]
    assert subprocess.run(emulator, cwd=tmp_path, timeout=60).returncode == 0
