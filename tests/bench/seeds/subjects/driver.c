/* Runs a subject natively: on each file named, or else in AFL++'s persistent mode. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "subject.h"

__attribute__((weak)) int LLVMFuzzerInitialize(int* argc, char*** argv);

#ifdef __AFL_FUZZ_INIT
__AFL_FUZZ_INIT()
#endif

int main(int argc, char** argv) {
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  for (int i = 1; i < argc; ++i) {
    static uint8_t input[1 << 20];
    FILE* file = fopen(argv[i], "rb");
    if (!file) return 1;
    printf("%s %u\n", argv[i], subject(input, fread(input, 1, sizeof input, file)));
    fclose(file);
  }
#ifdef __AFL_FUZZ_INIT
  if (argc > 1) return 0;
  __AFL_INIT();
  const uint8_t* data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(100000)) subject(data, __AFL_FUZZ_TESTCASE_LEN);
#endif
  return 0;
}
