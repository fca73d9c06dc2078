#include "feeler/cycles.h"

#ifdef FEELER_SHIM_ENABLE

#include "feeler/cortex_m.h"

#if defined(__riscv) && defined(__GNUC__) && !defined(FEELER_CYCLE_CSR)
/* An operating system keeps its programs out of machine mode, and several Espressif chips lack mcycle. */
#if !defined(__linux__) && !defined(ESP_PLATFORM)
#define FEELER_CYCLE_CSR 0xB00
#endif
#endif

#if defined(FEELER_CORTEX_M) || (defined(FEELER_CYCLE_CSR) && FEELER_CYCLE_CSR)

/* A counter that the chip lacks, or that a debug lock holds, reads as a constant. */
static feeler_counter if_it_counts(feeler_counter counter) {
  enum { MOST_READS = 1000 };
  const uint32_t first = counter();
  int reads;
  for (reads = 0; reads < MOST_READS; ++reads) {
    if (counter() != first) return counter;
  }
  return 0;
}

#endif

#if defined(FEELER_CORTEX_M)

#define REGISTER(address) (*(volatile uint32_t*)(address)) /* NOLINT(performance-no-int-to-ptr) */
#define DWT_CTRL REGISTER(0xE0001000UL)
#define DWT_CYCCNT REGISTER(0xE0001004UL)
#define DWT_LAR REGISTER(0xE0001FB0UL)
#define SYST_CSR REGISTER(0xE000E010UL)
#define SYST_RVR REGISTER(0xE000E014UL)
#define SYST_CVR REGISTER(0xE000E018UL)
#define CPUID REGISTER(0xE000ED00UL)
#define DEMCR REGISTER(0xE000EDFCUL)

#define TRACE_ENABLE (1UL << 24)
#define UNLOCK 0xC5ACCE55UL
#define LONGEST_PERIOD 0xFFFFFFUL

enum { ENABLE = 1, CPU_CLOCK = 4, CORTEX_M7 = 0xC27 };

/* SysTick counts down and starts again. An input that outlasts a whole period loses that period from its
 * count, which still tells one path from another. */
static uint32_t read_systick(void) {
  static uint32_t total, earlier;
  const uint32_t now = SYST_CVR;
  total += earlier - now + (now > earlier ? SYST_RVR + 1U : 0U);
  earlier = now;
  return total;
}

#if __ARM_ARCH_ISA_THUMB >= 2
static uint32_t read_dwt(void) { return DWT_CYCCNT; }
#endif

feeler_counter feeler_cycles_start(void) {
#if __ARM_ARCH_ISA_THUMB >= 2
  DEMCR |= TRACE_ENABLE;
  if ((CPUID >> 4 & 0xFFFU) == CORTEX_M7) DWT_LAR = UNLOCK;
  DWT_CTRL |= ENABLE;
  if (if_it_counts(read_dwt)) return read_dwt;
#endif
  if (!(SYST_CSR & ENABLE)) {
    SYST_RVR = LONGEST_PERIOD;
    SYST_CVR = 0;
    SYST_CSR = CPU_CLOCK | ENABLE;
  }
  return if_it_counts(read_systick);
}

#elif defined(FEELER_CYCLE_CSR) && FEELER_CYCLE_CSR

static uint32_t read_csr(void) {
  unsigned long value;
  /* csrr, spelled out so that -march need not name Zicsr. The register's number is a signed field here. */
  __asm__ volatile(".insn i 0x73, 2, %0, x0, %1" : "=r"(value) : "i"((FEELER_CYCLE_CSR ^ 0x800) - 0x800));
  return (uint32_t)value;
}

feeler_counter feeler_cycles_start(void) { return if_it_counts(read_csr); }

#else

feeler_counter feeler_cycles_start(void) { return 0; }

#endif
#endif
