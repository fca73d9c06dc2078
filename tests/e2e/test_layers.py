"""The linter's check of includes against the layers in the CMake files."""
import shutil
import subprocess
import sys

import pytest
from harness import SOURCE


@pytest.fixture
def tree(tmp_path):
    for folder in "base", "command_line", "transports", "host", "analysis", "docs", "tools":
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    assert check(tmp_path, "--write") == (0, "")
    return tmp_path


def check(tree, *flags):
    done = subprocess.run([sys.executable, tree / "tools/layers.py", *flags], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_an_include_from_a_layer_above_is_named_with_its_line(tree):
    (tree / "transports/new.cpp").write_text('#include "base/bytes.hpp"\n#include "host/core/query.hpp"\n')
    status, message = check(tree)
    assert status == 1
    assert message.startswith("transports/new.cpp:2: transports may not include host/core/query.hpp")


def test_a_new_library_makes_the_diagram_stale_until_it_is_redrawn(tree):
    (tree / "host/new").mkdir()
    (tree / "host/new/CMakeLists.txt").write_text("feeler_library(new feeler_base feeler_core)\n")
    assert "stale" in check(tree)[1]
    check(tree, "--write")
    assert check(tree) == (0, "")
    assert "  new --> core\n" in (tree / "docs/architecture.md").read_text()
