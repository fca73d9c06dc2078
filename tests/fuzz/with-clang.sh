#!/bin/sh
# A CMake launcher that runs clang, with libFuzzer and sanitizers, in place of the build's compiler.
shift
exec clang++-19 "$@" -w -O1 -g1 -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
