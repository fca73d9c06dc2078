"""The shim's core fits the smallest devices."""
import pytest

from adapters import SHIM, STRICT, run

M0_PLUS = ["arm-none-eabi-gcc", "-std=c99", "-pedantic", "-Wconversion", *STRICT, "-Os",
           "-mcpu=cortex-m0plus", "-mthumb", "-ffreestanding", "-DFEELER_SHIM_ENABLE", "-I", SHIM / "include"]

# All the RAM that a port gives the shim. The configuration is const, and stays in flash.
PORT = """
#include "feeler/shim.h"
feeler_shim shim;
feeler_record record;
uint8_t memory[FEELER_SHIM_MEMORY(LONGEST, 1)];
"""


def sizes(image):
    text, data, bss = map(int, run("arm-none-eabi-size", image).splitlines()[1].split()[:3])
    return text + data, data + bss


@pytest.fixture
def core(tmp_path):
    run(*M0_PLUS, "-c", SHIM / "src" / "shim.c", "-o", tmp_path / "shim.o")
    return tmp_path / "shim.o"


def test_the_core_takes_at_most_2048_bytes_of_flash(core):
    assert 0 < sizes(core)[0] <= 2048


def test_the_core_calls_nothing_but_the_target(core):
    assert run("arm-none-eabi-nm", "--undefined-only", core).split() == ["U", "feeler_target"]


@pytest.mark.parametrize("longest", [16, 256, 4000])
def test_ram_is_at_most_twice_the_longest_input_plus_256_bytes(core, tmp_path, longest):
    (tmp_path / "port.c").write_text(PORT)
    run(*M0_PLUS, f"-DLONGEST={longest}", "-fno-common", "-c", tmp_path / "port.c", "-o", tmp_path / "port.o")
    assert 2 * longest < sizes(core)[1] + sizes(tmp_path / "port.o")[1] <= 2 * longest + 256
