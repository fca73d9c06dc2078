"""Builds adapters as shared objects, and names the boards that serve them."""
import shlex
import subprocess

from harness import FEELER, SOURCE

SHIM = SOURCE / "firmware-shim"
STRICT = ["-Wall", "-Wextra", "-Werror"]

# Accepts "<", lower-case letters and ">". A test's own feeler_target() may build on it.
PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "feeler/shim.h"
#define IS(text) (size == sizeof text - 1 && !memcmp(data, text, size))
feeler_verdict tag(const uint8_t* data, size_t size) {
  for (size_t at = 0; at < size; ++at) {
    if (at > 0 && data[at] == '>') return at + 1 == size ? feeler_complete() : feeler_incorrect_at(at + 1);
    if (at == 0 ? data[0] != '<' : data[at] < 'a' || data[at] > 'z') return feeler_incorrect_at(at);
  }
  return feeler_incomplete();
}
"""


def run(*command, **options):
    """Runs a tool that must succeed, and returns its output."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_target(folder, body="", helpers="", compiler=("cc",)):
    """A target that runs `body`, and then the tag parser."""
    source, library = folder / "target.c", folder / "target.so"
    source.write_text(f"{PRELUDE}{helpers}\n"
                      + f"feeler_verdict feeler_target(const uint8_t* data, size_t size) {{\n{body}\n"
                      + "return tag(data, size);\n}\n")
    run(*compiler, "-g", "-shared", "-fPIC", "-I", SHIM / "include", source, "-o", library)
    return library


def served(target, *flags):
    return "exec:" + shlex.join(map(str, [FEELER, "serve", target, "--stdio", *flags]))


def function_at(image, address, prefix=""):
    return run(prefix + "addr2line", "-f", "-e", image, hex(address)).split()[0]
