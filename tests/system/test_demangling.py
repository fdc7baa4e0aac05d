"""Demangled names tell functions apart, in each language that has them."""

import re
import shutil

import pytest

from profiling import C_FLAGS, ROOT, SOURCES, Profile, run

PROGRAMS = SOURCES / "names"
SPIN_IN_C = b"""#include <time.h>
void clock__spin(void)
{ while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 9999; i; i--); }
"""


def names(profile, part):
    return {frame for line in profile.lines for frame in line.frames if part in frame}


@pytest.fixture(scope="module")
def namesakes(daemon, tmp_path_factory):
    program = tmp_path_factory.mktemp("namesakes") / "namesakes"
    run("g++", *C_FLAGS, "-fopenmp", PROGRAMS / "namesakes.cpp", "-o", program)
    return daemon.record(program)


def test_cxx_functions_keep_what_tells_them_apart(namesakes):
    assert names(namesakes, "mesh::") == {
        "mesh::refine", "mesh::refine._omp_fn.0", "mesh::refine._omp_fn.1", "mesh::locals",
        "mesh::locals()::Pass::run", "mesh::locals()::Pass::run.2", "mesh::twice.constprop.0",
        "mesh::twice.constprop.1", "mesh::once"}


def test_a_glob_without_the_suffix_matches_every_clone(namesakes):
    assert names(Profile(namesakes.path, view=["--focus", "mesh::twice"]), "mesh::") == {
        "mesh::twice.constprop.0", "mesh::twice.constprop.1"}


@pytest.mark.parametrize("flags, closures", [
    ([], ["{{closure}}", "{{closure}}.2"]),
    (["-Csymbol-mangling-version=v0"], ["{closure#0}", "{closure#1}"])], ids=["legacy", "v0"])
def test_rust_closures_stay_apart(daemon, tmp_path, flags, closures):
    run("/usr/bin/rustc", *flags, PROGRAMS / "closures.rs", "-o", tmp_path / "closures")
    assert names(daemon.record(tmp_path / "closures"), "closures::main::") == {
        f"closures::main::{name}" for name in closures}


def test_ada_is_demangled_and_the_c_beside_it_is_not(daemon, tmp_path):
    shutil.copy(PROGRAMS / "billing.adb", tmp_path)
    run("gcc", "-c", "-xc", "-", "-o", tmp_path / "spin.o", input=SPIN_IN_C)
    run("gnatmake", "billing", "-largs", "spin.o", cwd=tmp_path)
    symbols = re.findall(r"\b(?:_ada_billing|billing__orders__run\S*)",
                         run("nm", tmp_path / "billing").stdout)
    outer, inner = run("c++filt", "-s", "gnat", *symbols).stdout.split()

    assert daemon.record(tmp_path / "billing").callers_of("clock__spin") == {
        f"main;{outer};{inner};clock__spin"}
    assert inner == "billing.orders.run"


def test_the_header_is_found_where_red_hat_has_it(tmp_path):
    shutil.copytree("/usr/include/libiberty", tmp_path / "include")
    run("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /usr/include/libiberty && exec "$@"',
        "sh", "gcc", "-fsyntax-only", "-Wall", "-Werror", *C_FLAGS, "-isystem",
        tmp_path / "include", ROOT / "lib/base/demangle.c")
