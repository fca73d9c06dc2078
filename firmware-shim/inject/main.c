/* The program that feeler loads into RAM through a debug probe: the shim, a mailbox and the user's adapter.
 * It takes the CPU over from the firmware and never gives it back. The macros that start with INJECT_ come
 * from the board file. */
#include "feeler/cycles.h"
#include "feeler/mailbox.h"
#include "feeler/watch.h"

/* Null unless the adapter defines them. */
void feeler_init(void);
#pragma weak feeler_init
#pragma weak feeler_reset
#pragma weak feeler_fix_up
#pragma weak feeler_cycles
#pragma weak feeler_reply
#pragma weak feeler_save
#pragma weak feeler_restore

typedef void (*constructor)(void);
extern const constructor feeler_constructors_start[], feeler_constructors_end[];
extern uint8_t feeler_bss_start[], feeler_bss_end[];

/* The host carries it over each reset. */
__attribute__((section(".data"))) volatile feeler_record feeler_inject_record;

#ifdef INJECT_WATCHDOG_FUNCTION
void INJECT_WATCHDOG_FUNCTION(void);
void feeler_mailbox_wait(void) { INJECT_WATCHDOG_FUNCTION(); }
#elif defined(INJECT_WATCHDOG_ADDRESS)
void feeler_mailbox_wait(void) { *(volatile uint32_t*)INJECT_WATCHDOG_ADDRESS = INJECT_WATCHDOG_VALUE; }
#endif

/* Leaves the rest to the host, which sees the state in the mailbox. */
__attribute__((noreturn, used)) void feeler_inject_stop(void) {
  feeler_mailbox.word[FEELER_MAILBOX_STATUS] = FEELER_MAILBOX_STOPPED;
  for (;;) continue;
}

#ifdef __riscv

#define WITH_CSRS(code) ".option push\n .option arch, +zicsr\n" code "\n.option pop\n"

/* The host reads the first four words: mepc, mcause, mtval, and whether they are set. */
struct {
  uint32_t pc, cause, address, is_set, t1, firmware_vector, firmware_scratch;
  volatile uint32_t* status;
} feeler_inject_trap;

/* An exception stops here, with every register as it was. An interrupt goes to the firmware's own handler,
 * which is made to return here so that t0 and t1 can be restored. */
__asm__(WITH_CSRS(
    ".section .feeler_vector, \"ax\"\n"
    ".globl feeler_inject_vector\n"
    "feeler_inject_vector:\n"
    "  csrw mscratch, t0\n csrr t0, mcause\n bltz t0, 2f\n"
    "  la t0, feeler_inject_trap\n sw t1, 16(t0)\n"
    "  csrr t1, mepc\n sw t1, 0(t0)\n csrr t1, mcause\n sw t1, 4(t0)\n csrr t1, mtval\n sw t1, 8(t0)\n"
    "  li t1, 2\n sw t1, 12(t0)\n lw t0, 28(t0)\n sw t1, 0(t0)\n" /* 2 is FEELER_MAILBOX_STOPPED */
    "  lw t1, feeler_inject_trap + 16\n csrr t0, mscratch\n"
    "1: j 1b\n"
    "2: addi sp, sp, -16\n csrr t0, mscratch\n sw t0, 0(sp)\n sw t1, 4(sp)\n"
    "  csrr t0, mepc\n sw t0, 8(sp)\n csrr t0, mstatus\n sw t0, 12(sp)\n"
    "  li t0, 0x80\n csrc mstatus, t0\n la t0, 4f\n csrw mepc, t0\n"
    "  lw t0, feeler_inject_trap + 24\n csrw mscratch, t0\n"
    "  lw t0, feeler_inject_trap + 20\n andi t1, t0, 1\n andi t0, t0, -4\n beqz t1, 3f\n"
    "  csrr t1, mcause\n slli t1, t1, 2\n add t0, t0, t1\n"
    "3: jr t0\n"
    "4: lw t0, 8(sp)\n csrw mepc, t0\n lw t0, 12(sp)\n csrw mstatus, t0\n"
    "  lw t0, 0(sp)\n lw t1, 4(sp)\n addi sp, sp, 16\n mret\n"
    ".text"));
void feeler_inject_vector(void);

static void mask_interrupts(void) { __asm__ volatile(WITH_CSRS("csrci mstatus, 8")::: "memory"); }
static void allow_interrupts(void) { __asm__ volatile(WITH_CSRS("csrsi mstatus, 8")::: "memory"); }

static void catch_faults(void) {
  uint32_t before;
  feeler_inject_trap.status = &feeler_mailbox.word[FEELER_MAILBOX_STATUS];
  __asm__ volatile(WITH_CSRS("csrr %0, mscratch") : "=r"(feeler_inject_trap.firmware_scratch));
  __asm__ volatile(WITH_CSRS("csrrw %0, mtvec, %1") : "=r"(before) : "r"(feeler_inject_vector) : "memory");
  if (before >> 2 != (uintptr_t)feeler_inject_vector >> 2) feeler_inject_trap.firmware_vector = before;
  /* A reset need not clear mie, and with no handler yet an interrupt would jump to address 0. */
  if (!feeler_inject_trap.firmware_vector) __asm__ volatile(WITH_CSRS("csrw mie, zero"));
}

#else

static void mask_interrupts(void) { __asm__ volatile("cpsid i" ::: "memory"); }
static void allow_interrupts(void) { __asm__ volatile("cpsie i" ::: "memory"); }

/* The host has a breakpoint on the firmware's own fault handlers, or has made a vector table that leads to
 * the handler below. */
static void catch_faults(void) {}

__attribute__((naked, section(".feeler_vector"))) void feeler_inject_fault(void) {
  /* The CPU has stacked r0 and r1. This is feeler_inject_stop(), with every other register left as it is. */
  __asm__ volatile(
      ".syntax unified\n ldr r0, 2f\n ldr r0, [r0]\n movs r1, #2\n str r1, [r0]\n 1: b 1b\n"
      ".balign 4\n 2: .word feeler_inject_status");
}
__attribute__((used)) volatile uint32_t* const feeler_inject_status =
    &feeler_mailbox.word[FEELER_MAILBOX_STATUS];

/* The host runs this where the server does not show the process stack's pointer. */
__attribute__((naked, section(".feeler_vector"))) void feeler_inject_read_psp(void) {
  __asm__ volatile("mrs r0, psp\n 1: b 1b");
}

#endif

#ifdef INJECT_WATCHED
static const feeler_region regions[] = {INJECT_WATCHED};
static const feeler_watch watch = {regions, sizeof regions / sizeof *regions, &feeler_inject_record,
                                   feeler_inject_stop};

static feeler_verdict run_watched(void* user, const uint8_t* data, size_t size) {
  (void)user;
  return feeler_watch_run(&watch, data, size);
}
#endif

static uint8_t memory[FEELER_SHIM_MEMORY(INJECT_MAX_INPUT + INJECT_SETUP_SIZE, INJECT_IN_FLIGHT)];
#ifdef FEELER_SHIM_ASSIST
static uint8_t assist_memory[1024];
#endif
static feeler_shim shim;
static feeler_shim_config config = {
    .write = feeler_mailbox_write,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = INJECT_IN_FLIGHT,
    .per_poll = 1, /* so that the watchdog is fed after each input */
    .nul_terminate = INJECT_NUL_TERMINATE,
    .identity = INJECT_IDENTITY,
    .record = &feeler_inject_record,
    .reset = feeler_reset,
    .fix_up = feeler_fix_up,
    .cycles = feeler_cycles,
#ifdef INJECT_WATCHED
    .run = run_watched,
#endif
#ifdef FEELER_SHIM_ASSIST
    .assist_memory = assist_memory,
    .assist_memory_size = sizeof assist_memory,
#endif
#if INJECT_SETUP_SIZE
    .stateful = 1,
    .setup_size = INJECT_SETUP_SIZE,
    .reply = feeler_reply,
    .save = feeler_save,
    .restore = feeler_restore,
#endif
};

/* The host starts here, on the firmware's stack. */
__attribute__((noreturn)) void feeler_inject_main(int has_counter, uint32_t vector_table) {
  mask_interrupts();
  if (vector_table)
    *(volatile uint32_t*)0xE000ED08 = vector_table; /* NOLINT(performance-no-int-to-ptr): VTOR */
  for (volatile uint8_t* byte = feeler_bss_start; byte < feeler_bss_end; ++byte) *byte = 0;
  catch_faults();
  feeler_mailbox_init();
  if (INJECT_INTERRUPTS) allow_interrupts();
  for (const constructor* run = feeler_constructors_start; run < feeler_constructors_end; ++run) (*run)();
  if (feeler_init) feeler_init();
  /* The firmware's own set-up, which feeler_init() may call, often installs handlers and enables them. */
  mask_interrupts();
  catch_faults();
  if (INJECT_INTERRUPTS) allow_interrupts();
  if (has_counter && !config.cycles) config.cycles = feeler_cycles_start();
  feeler_shim_init(&shim, &config);
  for (;;) {
    feeler_mailbox_wait();
    feeler_mailbox_poll(&shim);
  }
}
