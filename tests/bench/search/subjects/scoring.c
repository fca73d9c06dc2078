/* Linked into a subject that is built with -fsanitize-coverage=inline-bool-flag, to count its edges. */
#include <stddef.h>

static const unsigned char *first, *last;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the compiler chose the name */
void __sanitizer_cov_bool_flag_init(const unsigned char* begin, const unsigned char* end) {
  first = begin;
  last = end;
}

size_t subject_edges(void) {
  size_t count = 0;
  for (const unsigned char* flag = first; flag != last; ++flag) count += *flag;
  return count;
}
