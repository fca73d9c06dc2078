#!/usr/bin/env bash
# Runs each linter on the files that it understands: all of the project's, or those given.
set -euo pipefail
cd "$(dirname "$0")/.."

fix_format=false
if [[ ${1:-} == --fix-format ]]; then
  fix_format=true
  shift
fi

files=("$@")
((${#files[@]})) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)

matching() {
  local file
  for file in "${files[@]}"; do
    if [[ -f $file && $file =~ $1 ]]; then echo "$file"; fi
  done
}

if $fix_format; then
  matching '\.(c|h|cpp|hpp)$' | xargs -r clang-format-19 -i
  exit
fi

# The compiler's units for these files: a batch (cmake/Toolchain.cmake) is checked as one, as it is built.
units_of() {
  local file batches
  mapfile -t batches < <(sed -n 's/^ *"file": "\(.*\/Unity\/.*\)",\?$/\1/p' build/compile_commands.json)
  for file; do
    grep -lF "\"$PWD/$file\"" "${batches[@]}" /dev/null | head -n 1 | grep . || echo "$PWD/$file"
  done | sort -u
}

# Code that the host's compiler does not build, such as firmware, takes its flags from the nearest
# compile_flags.txt.
# shellcheck disable=SC2317 # xargs calls it
tidy() {
  local flags=(--quiet --extra-arg=-w) output
  if grep -qF "\"$1\"" build/compile_commands.json; then flags+=(-p build); fi
  # Catch2's assertion macros expand to chained comparisons, and RapidCheck draws a value with "*".
  if [[ ${1#"$PWD"} == */tests/* ]]; then
    flags+=('--checks=-bugprone-chained-comparison,-bugprone-inc-dec-in-conditions')
  fi
  if ! output=$("$clang_tidy" "${flags[@]}" "$1" 2>&1); then
    echo "$output"
    return 1
  fi
}
# From version 22 clang-tidy skips system headers, which makes it several times faster.
clang_tidy=$(command -v clang-tidy-22 || command -v clang-tidy-19)
export clang_tidy
export -f tidy

status=0
run() {
  local title=$1 pattern=$2
  shift 2
  echo "lint: $title"
  matching "$pattern" | xargs -r "$@" || status=1
}
run clang-format '\.(c|h|cpp|hpp)$' clang-format-19 --dry-run --Werror
run shellcheck '(\.sh|^dev|^\.ci/run)$' shellcheck --external-sources
run flake8 '\.py$' /usr/bin/python3 -m flake8
run mypy '^(tools|boards|tests/bench)/.*\.py$' /usr/bin/python3 -m mypy --cache-dir=build/mypy
echo "lint: layers"
/usr/bin/python3 tools/layers.py || status=1
# These adapters need the private headers of source packages, which only ./dev bench downloads.
mapfile -t files < <(matching '\.(c|cpp)$' | grep -Ev '^tests/bench/[^/]+/subjects/(debian|held-out)/')
mapfile -t files < <(units_of "${files[@]}")
# shellcheck disable=SC2016
run clang-tidy . -P "$(nproc)" -n 1 bash -c 'tidy "$1"' tidy
exit $status
