#include "feeler/cortex_m.h"

#ifdef FEELER_CORTEX_M

#define REGISTER(address) (*(volatile uint32_t*)(address)) /* NOLINT(performance-no-int-to-ptr) */
#define AIRCR REGISTER(0xE000ED0CUL)
#define CCR REGISTER(0xE000ED14UL)
#define CFSR REGISTER(0xE000ED28UL)
#define MMFAR REGISTER(0xE000ED34UL)
#define BFAR REGISTER(0xE000ED38UL)
#define MPU_TYPE REGISTER(0xE000ED90UL)
#define MPU_CTRL REGISTER(0xE000ED94UL)
#define MPU_RNR REGISTER(0xE000ED98UL)
#define MPU_RBAR REGISTER(0xE000ED9CUL)
#define MPU_RASR REGISTER(0xE000EDA0UL)
#define DCCMVAC REGISTER(0xE000EF68UL)

#define SYSTEM_RESET 0x05FA0004UL
#define DATA_CACHE_ON (1UL << 16)
#define MMFAR_VALID (1UL << 7)
#define BFAR_VALID (1UL << 15)
/* IACCVIOL, IBUSERR and INVSTATE: the instruction itself could not be fetched. */
#define FETCH_FAILED (1UL << 0 | 1UL << 8 | 1UL << 17)
/* MUNSTKERR, MSTKERR, UNSTKERR, STKERR and STKOF: the exception's frame is not to be read. */
#define STACK_BROKEN (1UL << 3 | 1UL << 4 | 1UL << 11 | 1UL << 12 | 1UL << 20)

/* The cores with all of Thumb-2 are those with fault status registers. */
#define HAS_FAULT_STATUS (__ARM_ARCH_ISA_THUMB >= 2)

#define STACK_SIZE 128
#define TEXT(value) #value
#define TEXT_OF(macro) TEXT(macro)

enum { FRAME_LR = 5, FRAME_PC = 6, GUARD_SIZE_LOG2 = 8 };

/* The handlers' assembly spells these two as numbers. */
typedef char causes_match[FEELER_FAULT_EXCEPTION == 1 && FEELER_FAULT_WATCHDOG == 2 ? 1 : -1];

__attribute__((section(FEELER_NOINIT_SECTION))) volatile feeler_record feeler_cortex_m_record;

/* Not static, since link-time optimisation does not see that the assembly names them. */
__attribute__((used, aligned(8))) uint8_t feeler_cortex_m_stack[STACK_SIZE];
__attribute__((used, noreturn)) void feeler_cortex_m_report(uint32_t cause, const uint32_t* frame);

static void barrier(void) { __asm__ volatile("dsb\n isb" ::: "memory"); }

__attribute__((noreturn)) static void reset_chip(void) {
#if HAS_FAULT_STATUS
  /* A reset would drop the record with the rest of a write-back cache. */
  if (CCR & DATA_CACHE_ON) {
    barrier();
    DCCMVAC = (uintptr_t)&feeler_cortex_m_record.word[FEELER_RECORD_PLACE];
    DCCMVAC = (uintptr_t)&feeler_cortex_m_record.word[FEELER_RECORD_FAULT_CHECK];
  }
#endif
  barrier();
  AIRCR = SYSTEM_RESET;
  for (;;) barrier();
}

void feeler_cortex_m_report(uint32_t cause, const uint32_t* frame) {
  uint32_t status = 0, address = 0;
#if HAS_FAULT_STATUS
  status = CFSR;
  address = status & MMFAR_VALID ? MMFAR : status & BFAR_VALID ? BFAR : 0;
#endif
  /* First without the frame: if reading it locks the CPU up, the cause is still known. */
  feeler_record_fault(&feeler_cortex_m_record, cause, 0, 0, status, address);
  if (!(status & STACK_BROKEN)) {
    if (status & FETCH_FAILED) address = frame[FRAME_PC];
    feeler_record_fault(&feeler_cortex_m_record, cause, frame[FRAME_PC], frame[FRAME_LR], status, address);
  }
  reset_chip();
}

#if __ARM_ARCH >= 8 && HAS_FAULT_STATUS
#define LIFT_STACK_LIMIT "movs r2, #0\n msr msplim, r2\n"
#else
#define LIFT_STACK_LIMIT ""
#endif

/* Bit 2 of the exception's LR says which stack holds the frame. Only ARMv6-M instructions are used. */
#define HANDLER_BODY(cause)         \
  __asm__ volatile(                 \
      ".syntax unified\n"           \
      "movs r0, #" #cause           \
      "\n"                          \
      "mrs r1, msp\n"               \
      "mov r2, lr\n"                \
      "lsls r2, r2, #29\n"          \
      "bpl 1f\n"                    \
      "mrs r1, psp\n"               \
      "1:\n" LIFT_STACK_LIMIT       \
      "ldr r2, 2f\n"                \
      "mov sp, r2\n"                \
      "bl feeler_cortex_m_report\n" \
      ".balign 4\n"                 \
      "2: .word feeler_cortex_m_stack + " TEXT_OF(STACK_SIZE))

__attribute__((naked)) void FEELER_FAULT_HANDLER(void) { HANDLER_BODY(1); }
__attribute__((naked)) void FEELER_WATCHDOG_HANDLER(void) { HANDLER_BODY(2); }

void feeler_cortex_m_panic(const void* caller) {
  /* Without its Thumb bit, and back inside the call. */
  const uint32_t pc = ((uint32_t)(uintptr_t)caller & ~1UL) - 2U;
  feeler_record_fault(&feeler_cortex_m_record, FEELER_FAULT_ASSERT, pc, 0, 0, 0);
  reset_chip();
}

uint8_t* feeler_cortex_m_guard(unsigned region, uint8_t* memory, size_t size) {
  const uint32_t no_execute = 1UL << 28, enable = 1, default_map = 4;
  const size_t guard_size = 1U << GUARD_SIZE_LOG2; /* the smallest region of ARMv6-M */
  uint8_t* guard;
  if (__ARM_ARCH >= 8 || region >= (MPU_TYPE >> 8 & 0xFFU) || size < FEELER_GUARD_MEMORY(0U)) return 0;
  guard = memory + size - guard_size;
  guard -= (uintptr_t)guard % guard_size;
  MPU_RNR = region;
  MPU_RBAR = (uintptr_t)guard;
  MPU_RASR = no_execute | (GUARD_SIZE_LOG2 - 1U) << 1 | enable;
  if (!(MPU_CTRL & enable)) MPU_CTRL = default_map | enable;
  barrier();
  return guard;
}

#endif
