"""Code that nothing describes: a JIT's without frame pointers, and musl's signal trampoline."""

from profiling import C_FLAGS, SIGNAL_RETURN, run
from runtimes import PROGRAMS


def test_an_inherited_frame_pointer_cuts_the_stack(daemon, tmp_path):
    run("gcc", *C_FLAGS, PROGRAMS / "frameless_jit.c", "-o", tmp_path / "jit")
    profile = daemon.record(tmp_path / "jit")

    assert {tuple(line.frames) for line in profile.lines
            if line.frames[-1:] == ["[anonymous]"]} == {("[truncated]", "[anonymous]")}


def test_musls_signal_trampoline_is_not_the_function_before_it(daemon, tmp_path):
    run("musl-gcc", *C_FLAGS, PROGRAMS / "handling.c", "-o", tmp_path / "handling")
    profile = daemon.record(tmp_path / "handling")

    assert {line.frames[line.frames.index("handler") - 1] for line in profile.lines
            if "handler" in line.frames} - {"[truncated]"} == {SIGNAL_RETURN}
