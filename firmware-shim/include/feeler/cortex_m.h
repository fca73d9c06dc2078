/* Fault hooks for Cortex-M, with GCC or Clang. They tell the host where a crash or a hang happened.
 *
 *   1. Give the linker script a .noinit section, which start-up code leaves alone.
 *   2. Set `.record = &feeler_cortex_m_record` in the shim's configuration.
 *   3. Put the handlers in the vector table. With CMSIS start-up code, name them as it expects:
 *      -DFEELER_FAULT_HANDLER=HardFault_Handler -DFEELER_WATCHDOG_HANDLER=NMI_Handler
 *
 * With -DFEELER_STACK_PROTECTOR they also supply the canary and the handler that -fstack-protector needs.
 *
 * Each handler fills in the record and resets the chip. It runs on a stack of its own, so it also
 * works after a stack overflow. Nothing is defined without FEELER_SHIM_ENABLE, or for other CPUs.
 */
#ifndef FEELER_CORTEX_M_H
#define FEELER_CORTEX_M_H

#include "feeler/shim.h"

#if defined(FEELER_SHIM_ENABLE) && defined(__GNUC__) && defined(__ARM_ARCH_PROFILE)
#if __ARM_ARCH_PROFILE == 'M'
#define FEELER_CORTEX_M 1
#endif
#endif

#ifdef FEELER_CORTEX_M

#ifndef FEELER_FAULT_HANDLER
#define FEELER_FAULT_HANDLER feeler_fault_handler
#endif
#ifndef FEELER_WATCHDOG_HANDLER
#define FEELER_WATCHDOG_HANDLER feeler_watchdog_handler
#endif
#ifndef FEELER_NOINIT_SECTION
#ifdef __ARMCC_VERSION /* Arm Compiler leaves a section uninitialised only if its name starts like this */
#define FEELER_NOINIT_SECTION ".bss.noinit"
#else
#define FEELER_NOINIT_SECTION ".noinit"
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

extern volatile feeler_record feeler_cortex_m_record;

/* For HardFault, and for MemManage, BusFault and UsageFault if they are enabled. Records the PC and
 * LR and, except on the M0, M0+ and M23, the CFSR and the faulting address. The PC and LR are zero
 * if the CPU could not stack them, or if a non-secure handler interrupted secure code. */
void FEELER_FAULT_HANDLER(void);

/* For a watchdog's NMI or early-warning interrupt. Records a hang, and the PC that it interrupted. */
void FEELER_WATCHDOG_HANDLER(void);

/* For assertion and panic handlers: records their caller's address, and resets the chip. */
#define FEELER_CORTEX_M_PANIC() feeler_cortex_m_panic(__builtin_return_address(0))
__attribute__((noreturn)) void feeler_cortex_m_panic(const void* caller);

/* Resets the chip once the record is safely in RAM. */
__attribute__((noreturn)) void feeler_cortex_m_reset(void);

/* Bytes of memory for feeler_cortex_m_guard(), for inputs of up to `max_input` bytes. */
#define FEELER_GUARD_MEMORY(max_input) ((max_input) + 512U)

/* Makes 256 bytes at the end of `memory` fault on any access, by using MPU region `region`; a higher
 * region wins where they overlap. Turns the MPU on if it is off, with the default map for privileged
 * code. Returns the value for the configuration's `guard`, or null (no guard) if the chip has no such
 * region, has an ARMv8-M MPU, or `size` is too small. */
uint8_t* feeler_cortex_m_guard(unsigned region, uint8_t* memory, size_t size);

#ifdef __cplusplus
}
#endif

#endif
#endif
