#include "feeler/cortex_m.h"

#ifdef FEELER_CORTEX_M

#define REGISTER(address) (*(volatile uint32_t*)(address)) /* NOLINT(performance-no-int-to-ptr) */
#define AIRCR REGISTER(0xE000ED0CUL)
#define CCR REGISTER(0xE000ED14UL)
#define CFSR(bank) REGISTER(0xE000ED28UL + (bank))
#define MMFAR(bank) REGISTER(0xE000ED34UL + (bank))
#define BFAR REGISTER(0xE000ED38UL)
#define MPU_TYPE REGISTER(0xE000ED90UL)
#define MPU_CTRL REGISTER(0xE000ED94UL)
#define MPU_RNR REGISTER(0xE000ED98UL)
#define MPU_RBAR REGISTER(0xE000ED9CUL)
#define MPU_RASR REGISTER(0xE000EDA0UL)
#define DCCMVAC REGISTER(0xE000EF68UL)

/* From a register to its non-secure copy, as secure code sees it. */
#define NON_SECURE_BANK 0x20000UL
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

enum { FRAME_LR = 5, FRAME_PC = 6, EXTRA_FRAME_WORDS = 10, GUARD_SIZE_LOG2 = 8 };
/* Bits of EXC_RETURN, the LR that a handler starts with. */
enum { SECURE_HANDLER = 1, PROCESS_STACK = 4, THREAD_MODE = 8, BASIC_FRAME = 0x20, SECURE_FRAME = 0x40 };

/* The handlers' assembly spells these two as numbers. */
typedef char causes_match[FEELER_FAULT_EXCEPTION == 1 && FEELER_FAULT_WATCHDOG == 2 ? 1 : -1];

/* One cache line, and whole words of RAM with ECC, which holds back a write to half of a 64-bit word. */
__attribute__((section(FEELER_NOINIT_SECTION), aligned(32))) volatile feeler_record feeler_cortex_m_record;

/* Not static, since link-time optimisation does not see that the assembly names them. */
__attribute__((used, aligned(8))) uint8_t feeler_cortex_m_stack[STACK_SIZE];
__attribute__((used, noreturn)) void feeler_cortex_m_report(uint32_t cause, uint32_t exc_return,
                                                            const uint32_t* frame);

static void barrier(void) { __asm__ volatile("dsb\n isb" ::: "memory"); }

void feeler_cortex_m_reset(void) {
#if HAS_FAULT_STATUS
  /* A reset would drop the record with the rest of a write-back cache. */
  if (CCR & DATA_CACHE_ON) {
    barrier();
    DCCMVAC = (uintptr_t)&feeler_cortex_m_record;
  }
#endif
  barrier();
  AIRCR = SYSTEM_RESET;
  for (;;) barrier();
}

#if __ARM_ARCH >= 8
/* With TrustZone, the frame is on a stack of the state that was interrupted. Null if that is out of reach. */
static const uint32_t* find_frame(uint32_t exc_return, const uint32_t* frame) {
  const uint32_t uses_process_stack = 2;
  uint32_t control;
  if (exc_return & SECURE_FRAME) {
    if (!(exc_return & SECURE_HANDLER)) return 0;
    return exc_return & BASIC_FRAME ? frame : frame + EXTRA_FRAME_WORDS;
  }
  if (!(exc_return & SECURE_HANDLER)) return frame;
  /* PROCESS_STACK speaks of the handler's own state, so the other state's CONTROL must decide. */
  __asm__ volatile("mrs %0, control_ns" : "=r"(control));
  if (exc_return & THREAD_MODE && control & uses_process_stack) {
    __asm__ volatile("mrs %0, psp_ns" : "=r"(frame));
  } else {
    __asm__ volatile("mrs %0, msp_ns" : "=r"(frame));
  }
  return frame;
}
#endif

void feeler_cortex_m_report(uint32_t cause, uint32_t exc_return, const uint32_t* frame) {
  uint32_t status = 0, address = 0;
#if HAS_FAULT_STATUS
  const uint32_t bank =
      (exc_return & (SECURE_HANDLER | SECURE_FRAME)) == SECURE_HANDLER ? NON_SECURE_BANK : 0;
  status = CFSR(0) | CFSR(bank);
  address = status & MMFAR_VALID ? MMFAR(bank) : status & BFAR_VALID ? BFAR : 0;
#endif
#if __ARM_ARCH >= 8
  frame = find_frame(exc_return, frame);
#endif
  (void)exc_return;
  /* First without the frame: if reading it locks the CPU up, the cause is still known. */
  feeler_record_fault(&feeler_cortex_m_record, cause, 0, 0, status, address);
  if (frame && !(status & STACK_BROKEN)) {
    if (status & FETCH_FAILED) address = frame[FRAME_PC];
    feeler_record_fault(&feeler_cortex_m_record, cause, frame[FRAME_PC], frame[FRAME_LR], status, address);
  }
  feeler_cortex_m_reset();
}

#if __ARM_ARCH >= 8 && HAS_FAULT_STATUS
#define LIFT_STACK_LIMIT "movs r3, #0\n msr msplim, r3\n"
#else
#define LIFT_STACK_LIMIT ""
#endif

/* EXC_RETURN's PROCESS_STACK bit says which stack holds the frame. Only ARMv6-M instructions are used. */
#define HANDLER_BODY(cause)         \
  __asm__ volatile(                 \
      ".syntax unified\n"           \
      "movs r0, #" #cause           \
      "\n"                          \
      "mrs r2, msp\n"               \
      "mov r1, lr\n"                \
      "lsls r3, r1, #29\n"          \
      "bpl 1f\n"                    \
      "mrs r2, psp\n"               \
      "1:\n" LIFT_STACK_LIMIT       \
      "ldr r3, 2f\n"                \
      "mov sp, r3\n"                \
      "bl feeler_cortex_m_report\n" \
      ".balign 4\n"                 \
      "2: .word feeler_cortex_m_stack + " TEXT_OF(STACK_SIZE))

__attribute__((naked)) void FEELER_FAULT_HANDLER(void) { HANDLER_BODY(1); }
__attribute__((naked)) void FEELER_WATCHDOG_HANDLER(void) { HANDLER_BODY(2); }

void feeler_cortex_m_panic(const void* caller) {
  /* Without its Thumb bit, and back inside the call. */
  const uint32_t pc = ((uint32_t)(uintptr_t)caller & ~1UL) - 2U;
  feeler_record_fault(&feeler_cortex_m_record, FEELER_FAULT_ASSERT, pc, 0, 0, 0);
  feeler_cortex_m_reset();
}

#ifdef FEELER_STACK_PROTECTOR
/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose the names */
/* A constant is right before start-up code has run. No byte of it is text, zero or all ones. */
__attribute__((used)) const uintptr_t __stack_chk_guard = 0x9BE5C7A3UL;
__attribute__((used, noreturn)) void __stack_chk_fail(void) { FEELER_CORTEX_M_PANIC(); }
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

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
