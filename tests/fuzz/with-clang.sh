#!/bin/sh
# A CMake launcher that runs clang, with libFuzzer and sanitizers, in place of the build's compiler.
clang='clang++-19'
if [ "$1" = -xc ]; then
  clang='clang-19'
  shift
fi
shift
exec "$clang" "$@" -w -O1 -g1 -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
