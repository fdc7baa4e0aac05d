"""A stack is whole if it ends where a thread or a fiber is known to begin, and only then."""

import pytest

from profiling import C_FLAGS, run, workload
from runtimes import in_order

FRAMES = workload("frames")


def truncations(daemon, reason):
    return daemon.status()["samples"]["truncated_by_reason"][reason]


@pytest.mark.parametrize("where", [[], ["thread"]], ids=["main", "thread"])
def test_a_stray_zero_is_no_start(each_daemon, where):
    before = truncations(each_daemon, "no_known_start")
    profile = each_daemon.record(FRAMES, *where, "assembly", 5)

    assert profile.callers_of("leaf") == {"[truncated];zeroing_assembly;leaf"}
    assert truncations(each_daemon, "no_known_start") - before >= profile.count(
        lambda line: "leaf" in line.frames)


@pytest.mark.parametrize("arguments, expected", [
    (["fiber", "zero"], "fiber;hot;leaf"),
    (["thread", "fiber", "zero"], "fiber;hot;leaf"),
    (["fiber", "planted"], "fiber;hot;leaf"),
    (["fiber", "called"], "fiber_trampoline;fiber;hot;leaf"),
], ids=lambda value: "-".join(value) if isinstance(value, list) else "")
def test_a_fiber_is_whole(each_daemon, arguments, expected):
    assert each_daemon.record(FRAMES, *arguments).callers_of("leaf") == {expected}


def test_the_child_of_a_bare_clone_is_whole(each_daemon):
    stack, = each_daemon.record(FRAMES, "bare-clone").callers_of("leaf")

    assert stack in ("clone;cloned;hot;leaf", "thread_start;cloned;hot;leaf")


BOOST = """#include "tests/workloads/workload.h"
void *make_fcontext(void *top, size_t size, void (*function)(void));
void jump_fcontext(void *context, void *argument);
FRAME void leaf(void) { burn(150); }
FRAME void fiber(void) { leaf(); _exit(0); }
int main(void) {
    void *stack[16384];
    for (int i = 0; i < 16384; i++)
        stack[i] = (char *)leaf + 7;
    jump_fcontext(make_fcontext(stack + 8192, 65536, fiber), NULL);
}
"""


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["shared", "static"])
def test_a_boost_fiber_is_whole_even_within_the_threads_stack(each_daemon, tmp_path, flags):
    (tmp_path / "a.c").write_text(BOOST)
    run("gcc", *C_FLAGS, *flags, "a.c", "-lboost_context", cwd=tmp_path)

    assert each_daemon.record(tmp_path / "a.out").callers_of("leaf") == {"fiber;leaf"}


LUA = "local x = 1; while os.clock() < .3 do for i = 1, 200000 do x = (x * 31 + i) % 65521 end end"


def test_luajits_helpers_have_their_callers(each_daemon):
    """Its interpreter spends most of this in the subroutine for the remainder."""
    profile = each_daemon.record("luajit", "-joff", "-e", LUA)

    assert profile.share(lambda line: in_order(line.frames, "_start", "lua_pcall")) > 0.9


def test_luajits_traces_are_right_or_marked(each_daemon):
    profile = each_daemon.record("luajit", "-e", LUA)

    assert profile.share(
        lambda line: line.frames[0] == "[truncated]" or "lua_pcall" in line.frames,
        lambda line: "[anonymous]" in line.frames) == 1
