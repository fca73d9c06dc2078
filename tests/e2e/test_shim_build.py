"""The shim as firmware authors meet it: `feeler init`, other compilers, and release builds."""
import re

import pytest
from adapters import SHIM, STRICT, run, served
from harness import BUILD, feeler

MARKER = b"FEELER-SHIM"
ENABLE = "-DFEELER_SHIM_ENABLE"
MAIN = """
#include <stddef.h>
#include <stdint.h>
void fuzzing_start(void), fuzzing_receive(uint8_t byte), fuzzing_poll(void);
volatile uint8_t uart;
void uart_send(const uint8_t* bytes, size_t size) { while (size--) uart = *bytes++; }
int main(void) { for (fuzzing_start();; fuzzing_poll()) fuzzing_receive(uart); }
"""


@pytest.fixture
def project(tmp_path):
    feeler("init", tmp_path / "my firmware")
    return tmp_path / "my firmware"


def test_init_writes_the_shim_that_the_host_was_built_with(project):
    files = [path for folder in ("include", "src") for path in (SHIM / folder).rglob("*.[ch]")]
    assert len(files) > 2
    for path in files:
        assert (project / "firmware-shim" / path.relative_to(SHIM)).read_bytes() == path.read_bytes()


def test_init_restores_what_is_missing_and_overwrites_nothing(project):
    (project / "adapter.c").write_text("mine")
    (project / "board.toml").unlink()
    assert re.search(r"kept .*adapter\.c", feeler("init", project).stdout)
    assert (project / "adapter.c").read_text() == "mine"
    assert (project / "board.toml").exists()


def test_init_explains_a_folder_that_it_cannot_make(project):
    assert "adapter.c" in feeler("init", project / "adapter.c", status=2).stderr


def test_the_commands_that_init_prints_work_as_they_stand(tmp_path):
    printed = feeler("init", "my firmware", cwd=tmp_path).stdout
    build, check = [line for line in printed.splitlines() if line.startswith("     ")][:2]
    assert "Ready to fuzz" in run("sh", "-c", f"{build} && {check}", cwd=tmp_path)


@pytest.mark.parametrize("adapter", ["adapter.c", "adapter_bytewise.c"])
def test_both_adapters_are_strict_c99_and_pass_the_check(project, adapter):
    run("cc", "-std=c99", "-pedantic", *STRICT, "-shared", "-fPIC", "-Ifirmware-shim/include", adapter,
        "-o", "target.so", cwd=project)
    done = feeler("check", served(project / "target.so"), "--time", "10m", "--timeout", "60s")
    assert "warning" not in done.stdout


def test_the_board_file_lacks_only_its_port(project):
    board = project / "board.toml"
    board.write_text(board.read_text().replace("/dev/ttyUSB0", "no-such-port"))
    assert "no-such-port" in feeler("check", board, status=3).stderr


@pytest.mark.parametrize("cpu", ["cortex-m0plus", "cortex-m4", "cortex-m23", "cortex-m33"])
def test_copied_files_make_firmware_that_has_the_shim_only_when_enabled(project, cpu):
    (project / "main.c").write_text(MAIN)
    sources = ["main.c", "adapter.c", "port.c", *(project / "firmware-shim/src").glob("*.c")]
    for flags in [ENABLE], []:
        run("arm-none-eabi-gcc", f"-mcpu={cpu}", "-mthumb", "-Os", "-std=c99", "-pedantic", *STRICT, *flags,
            "-Ifirmware-shim/include", "-nostdlib", "-Wl,--gc-sections,-e,main", *sources, "-lgcc",
            "-o", "firmware.elf", cwd=project)
        assert (MARKER in (project / "firmware.elf").read_bytes()) == bool(flags)


def test_without_the_switch_every_source_compiles_to_nothing(tmp_path):
    for source in (SHIM / "src").glob("*.c"):
        run("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", *STRICT, "-I", SHIM / "include", "-c", source,
            "-o", tmp_path / "object.o")
        assert run("arm-none-eabi-size", tmp_path / "object.o").splitlines()[1].split()[:3] == ["0"] * 3


def test_cmake_builds_the_shim_into_firmware_with_its_own_flags(project):
    (project / "main.c").write_text(MAIN)
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.13)
        project(firmware C)
        add_subdirectory(firmware-shim)
        foreach(image fuzzing release)
          add_executable(${image} main.c adapter.c port.c)
          target_link_libraries(${image} feeler::shim)
          target_link_options(${image} PRIVATE -nostdlib -Wl,-e,main)
        endforeach()
        target_compile_definitions(fuzzing PRIVATE FEELER_SHIM_ENABLE)
    """)
    run("cmake", "-GNinja", "-Bout", "-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_C_COMPILER=arm-none-eabi-gcc",
        "-DCMAKE_C_FLAGS=-mcpu=cortex-m3 -mthumb", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
        cwd=project)
    run("cmake", "--build", "out", cwd=project)
    assert MARKER in (project / "out/fuzzing").read_bytes()
    assert MARKER not in (project / "out/release").read_bytes()


@pytest.mark.parametrize("flags", [[ENABLE], []])
def test_the_headers_are_valid_cpp(flags):
    for header in (SHIM / "include/feeler").glob("*.h"):
        run("arm-none-eabi-g++", "-mcpu=cortex-m3", "-mthumb", "-std=c++11", "-pedantic", *STRICT, *flags,
            "-I", SHIM / "include", "-fsyntax-only", "-xc++", "-", input=f'#include "{header}"\n')


def test_the_rom_holds_the_parsers_and_nothing_of_the_shim():
    rom, firmware = (run("arm-none-eabi-nm", BUILD / "boards/mps2-an385" / image)
                     for image in ("rom.elf", "firmware.elf"))
    assert "feeler" not in rom
    for function in "jsmn_parse", "commands_run":
        assert f" T {function}" in rom
        assert f" A {function}" in firmware


def test_arm_compiler_gets_the_section_name_that_it_leaves_uninitialised(tmp_path):
    for flags, section in ([], " .noinit "), (["-D__ARMCC_VERSION=6210000"], " .bss.noinit "):
        run("clang-19", "--target=thumbv7m-none-eabi", "-ffreestanding", ENABLE, *flags,
            "-I", SHIM / "include", "-c", SHIM / "src/cortex_m.c", "-o", tmp_path / "hooks.o")
        assert section in run("arm-none-eabi-objdump", "-h", tmp_path / "hooks.o")
