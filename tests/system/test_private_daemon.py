"""A private daemon loads only what its recording needs, and the profile lacks nothing."""

import os
import shutil

import pytest

from profiling import C_FLAGS, THPROFCTL, THPROFD, Profile, run
from runtimes import DEBIAN_PYTHON

PROGRAM = """#include "tests/workloads/workload.h"
#include <sys/wait.h>
FRAME void *leaf(void *unused) { burn(50); return unused; }
FRAME void *in_thread(void *unused) { return leaf(unused); }
int main(int argc, char **argv) {
    pthread_t thread;
    if (!fork())
        _exit(!!leaf(0));
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    wait(0);
    return RESULT;
}
"""
SCRIPT = "import time\ndef spin():\n    while time.process_time() < 0.3: pass\nspin()"


def build(folder, result="0", *flags):
    (folder / "a.c").write_text(PROGRAM)
    run("gcc", *C_FLAGS, f"-DRESULT={result}", "a.c", *flags, cwd=folder)
    return folder / "a.out"


def record(folder, *arguments, then=f'exec {THPROFD} "$@"', **options):
    """Returns what the daemon was told to load."""
    (folder / "thprofd").write_text(f'#!/bin/sh\necho "$THPROF_NEEDS" >needs\n{then}\n')
    (folder / "thprofd").chmod(0o755)
    run("unshare", "-pf", "--mount-proc", "sh", "-ec", 'mount -t tmpfs none /run; exec "$@"', "-",
        shutil.copy(THPROFCTL, folder), "record", *arguments, cwd=folder, **options)
    return (folder / "needs").read_text().strip()


def test_a_program_that_starts_no_other_has_whole_stacks_and_its_cpu_time(tmp_path):
    assert record(tmp_path, "-F", 999, "--", build(tmp_path)) == "native"
    profile = Profile(tmp_path / "thprof.data")

    assert profile.callers_of("leaf") == {"main;leaf", "in_thread;leaf"}
    assert sorted(row["cpu_ns"] >= 50e6 for row in profile.table("threads")) == [False, True, True]


def test_such_a_program_has_the_callers_of_its_generated_code(tmp_path):
    # rdtsc; ret. The first is slow, so the interrupts come just before the second.
    (tmp_path / "a.c").write_text(r"""#include "tests/workloads/workload.h"
#include <sys/mman.h>
int main(void) {
    void (*generated)(void) = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(generated, "\x0f\x31\xc3", 3);
    FOR_MS (200)
        for (int i = 0; i < 10000; i++)
            generated();
}""")
    run("gcc", *C_FLAGS, "a.c", cwd=tmp_path)

    assert record(tmp_path, "-F", 999, "--", tmp_path / "a.out") == "native"
    assert Profile(tmp_path / "thprof.data").whole_share() > 0.5


def test_an_interpreter_that_a_program_starts_has_its_frames(tmp_path):
    program = build(tmp_path, 'system(getenv("JOB"))')
    job = {**os.environ, "JOB": f"{DEBIAN_PYTHON} -c '{SCRIPT}'"}

    assert record(tmp_path, "-F", 999, "--", program, env=job) == "cpu"
    assert Profile(tmp_path / "thprof.data").count(lambda line: "spin (<string>)" in line.frames)


@pytest.mark.parametrize("result, flags, options, needs", [
    ("execv(*argv, argv)", [], [], "cpu"),
    ("syscall(59)", [], [], "cpu"),
    ("!dlopen(*argv, 1)", ["-include", "dlfcn.h"], [], "cpu"),
    ("0", ["-static"], [], "cpu"),
    ("0", ["-Wl,--no-as-needed", "-lz"], [], "cpu"),
    ("0", [], ["--wall"], "all"),
    ("0", [], ["--memory"], "all"),
    ("0", [], ["--titles"], "all"),
    ("0", [], ["--count", "leaf"], "all"),
])
def test_what_may_be_needed_is_loaded(tmp_path, result, flags, options, needs):
    program = build(tmp_path, result, *flags)

    assert record(tmp_path, *options, "--", program, then="exit 1", status=1) == needs
