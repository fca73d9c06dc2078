/* Linked into a subject that is built with -fsanitize-coverage. Each basic block counts as one cycle,
 * and those with a guard also count as edges. */
#include <stddef.h>
#include <stdint.h>

static uint32_t blocks;
static size_t edges;

void subject_take_edge(uint32_t* guard) {
  edges += !*guard;
  *guard = 1;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose the names */
void __sanitizer_cov_trace_pc_guard_init(const uint32_t* begin, const uint32_t* end) {
  (void)begin, (void)end;
}

void __sanitizer_cov_trace_pc_guard(uint32_t* guard) {
  ++blocks;
  subject_take_edge(guard);
}

void __sanitizer_cov_trace_pc(void) { ++blocks; }
/* NOLINTEND(bugprone-reserved-identifier) */

uint32_t feeler_cycles(void) { return blocks; }

size_t subject_edges(void) { return edges; }
