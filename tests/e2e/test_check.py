"""`feeler check` on served adapters. tests/unit/check has the finer cases."""
import pytest
from adapters import build_target, served
from harness import feeler, free_port, write_inputs

BAD_ADAPTERS = {
    "change between runs": "if (rand() % 10 == 0) return feeler_incorrect();",
    "never incorrect": "if (tag(data, size).kind == FEELER_INCORRECT) return feeler_incomplete();",
    "always complete": "return feeler_complete();",
    "incorrect prefix": 'if (IS("-1")) return feeler_complete();',
    "past the end": "if (size > 3) return feeler_incorrect_at(1000);",
    "already incorrect": "if (tag(data, size).kind == FEELER_INCORRECT) return feeler_incorrect_at(size);",
    "left over": """static int open;
                    const int was_open = open;
                    open = tag(data, size).kind == FEELER_INCOMPLETE;
                    if (was_open) return feeler_incorrect();""",
}


def check(target, *flags, status):
    # So long that neither the number of executions nor the warnings depend on this PC's speed.
    return feeler("check", served(target), "--time", "1h", "--timeout", "60s", *flags, status=status).stdout


def test_a_sound_adapter_passes_and_the_link_is_measured(tmp_path):
    printed = check(build_target(tmp_path), status=0)
    assert "round trip" in printed and "a second" in printed and 'such as "<' in printed
    assert "problem" not in printed and "warning" not in printed


@pytest.mark.parametrize("flaw", BAD_ADAPTERS)
def test_a_bad_adapter_gets_its_flaw_with_an_example_and_a_remedy(tmp_path, flaw):
    printed = check(build_target(tmp_path, BAD_ADAPTERS[flaw]), status=2)
    problems = [line for line in printed.splitlines() if line.startswith("problem: ")]
    assert len(problems) == 1 and flaw in problems[0], printed
    assert "example:" in printed and "remedy:" in printed


def test_a_reset_hook_cures_leftover_state(tmp_path):
    body = BAD_ADAPTERS["left over"].replace("static int open;", "")
    check(build_target(tmp_path, body, "static int open; void feeler_reset(void) { open = 0; }"), status=0)


def test_the_users_samples_are_checked_too(tmp_path):
    target = build_target(tmp_path, 'if (IS("password")) return feeler_complete();')
    samples = write_inputs(tmp_path / "in", [b"password"])
    assert '"passwor" is incorrect' in check(target, "-i", samples, status=2)


def test_a_crash_is_confirmed_and_shown(tmp_path):
    printed = check(build_target(tmp_path, 'if (IS("<q")) abort();'), status=1)
    assert "crash: " in printed and '"<q"' in printed


def test_a_dead_link_is_status_3():
    feeler("check", f"tcp://127.0.0.1:{free_port()}", status=3)


def test_ports_lists_urls_or_says_that_there_are_none():
    assert feeler("ports").stdout.startswith(("serial:", "can:", "No serial or CAN ports"))
