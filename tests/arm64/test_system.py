"""The core system tests, and those of inside/, run by pytest in the guest."""

import re
import shlex

# A guest has no compiler, and takes seconds for each test.
TESTS = [
    "test_arm64.py",
    *(f"test_frames.py::test_known_stack[kernel-{case}--]" for case in (
        "signal-alternate", "noreturn", "large", "recursion-500", "assembly-0", "assembly-2",
        "assembly-3", "coroutine", "clone")),
    "test_frames.py::test_known_stack[copy-signal-alternate--]",
    "test_frames.py::test_wrong_unwind_data_shows_no_junk_caller[kernel]",
    "test_starts.py::test_a_stray_zero_is_no_start[kernel-thread]",
    *(f"test_starts.py::test_a_fiber_is_whole[kernel-fiber-{case}-]" for case in (
        "zero", "planted", "called")),
    "test_wall.py::test_each_threads_parts_add_up_to_its_lifetime[kernel]",
    "test_wait_reasons.py::test_each_blocking_call_has_its_reason",
    "test_stack.py::test_stacks_are_those_of_eu_stack[kernel]",
    "test_threads.py::test_a_renamed_thread_keeps_each_name_for_its_time",
]


def test_the_system_tests_pass(guest):
    result = guest.attempt("cd /thprof/tests/system; unshare -pf --mount-proc "
                           f"python3 -m pytest -q --tb=short {shlex.join(TESTS)}")

    assert result.status == 0, result.stdout + result.stderr
    assert int(re.search(r"^(\d+) passed in ", result.stdout, re.M)[1]) > len(TESTS)
