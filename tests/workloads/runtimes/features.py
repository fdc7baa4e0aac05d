"""Python's ways of calling, each for a share of CPU time: features.py SCENE."""

import asyncio
import contextlib
import ctypes
import functools
import os
import sys
import threading
import time

SLICE = 0.04


def spin(seconds: float = SLICE) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def decorate(function):
    @functools.wraps(function)
    def wrapper():
        return function()
    return wrapper


@decorate
def decorated() -> None:
    spin()


def generator():
    yield spin()


async def inner_coroutine() -> None:
    await asyncio.sleep(0)
    spin()


async def outer_coroutine() -> None:
    await inner_coroutine()


def größe() -> None:
    计算()


def 计算() -> None:
    𠮷()


def 𠮷() -> None:
    spin()


class Thing:
    def __init__(self) -> None:
        spin(SLICE / 200)


def construct() -> None:
    for _ in range(200):
        Thing()


def compare(left: int, right: int) -> int:
    spin()
    return 0


def through_c() -> None:
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def in_kernel() -> None:
    end = time.thread_time() + SLICE
    with open("/dev/zero", "rb", buffering=0) as zero:
        while time.thread_time() < end:
            zero.read(1 << 20)


def even() -> None:
    spin(SLICE / 20)


def odd() -> None:
    spin(SLICE / 20)


def short_lived() -> None:
    """Code objects and their names take the addresses of those just freed."""
    for number in range(40):
        scope = {"work": odd if number % 2 else even}
        exec(compile(f"def made_{number}(): work()\nmade_{number}()", "made.py", "exec"), scope)
        scope.clear()
    for number in range(40):
        scope = {"work": odd if number % 2 else even}
        exec(compile("def same(): work()\nsame()", f"made_{number:02}.py", "exec"), scope)
        scope.clear()
    for number in range(40):
        scope = {"work": odd if number % 2 else even}
        path = "/größe" * (50 if number < 20 else 300) + f"/{number:02}_in_a_long_path.py"
        exec(compile("def far(): work()\nfar()", path, "exec"), scope)
        scope.clear()


def recurse(depth: int) -> None:
    return recurse(depth - 1) if depth else spin()


def too_deep() -> None:
    sys.setrecursionlimit(5000)
    bottomless(1500)


def bottomless(depth: int) -> None:
    return bottomless(depth - 1) if depth else spin()


def in_child() -> None:
    spin()


def fork() -> None:
    if not (child := os.fork()):
        in_child()
        os._exit(0)
    os.waitpid(child, 0)


def without_gil() -> None:
    memory = ctypes.create_string_buffer(1 << 24)
    end = time.thread_time() + SLICE
    while time.thread_time() < end:
        ctypes.CDLL(None).memfrob(memory, len(memory))


def with_gil() -> None:
    spin(2 * SLICE)


def run_threads(*threads: threading.Thread) -> None:
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def calls() -> None:
    decorated()
    list(generator())
    asyncio.run(outer_coroutine())
    größe()
    construct()
    through_c()
    in_kernel()
    short_lived()
    recurse(60)
    too_deep()
    fork()
    with_dict = threading.Thread(target=with_gil, name="holds the GIL ✓ for long")
    vars(with_dict)
    run_threads(threading.Thread(target=without_gil, name="frobber"), with_dict)


def light() -> None:
    spin(0.01)


def heavy() -> None:
    spin(0.03)


def shares() -> None:
    for _ in range(30):
        light()
        heavy()


def contend() -> None:
    run_threads(*(threading.Thread(target=spin, args=(0.15,), name=f"rival-{n}") for n in "ab"))


def called_back() -> None:
    """A thread that C has started waits for the GIL, which this one holds, before any frame."""
    libc, thread, called = ctypes.PyDLL(None), ctypes.c_ulong(), []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(called.append)
    sys.setswitchinterval(0.3)
    libc.pthread_create(ctypes.byref(thread), None, callback, None)
    while not called:
        pass
    ctypes.CDLL(None).pthread_join(thread, None)


def sleeper(started: threading.Event, lock: threading.Lock) -> None:
    started.set()
    lock.acquire()


def main(ending: contextlib.ExitStack) -> None:
    if sys.argv[1] == "contend":
        started, lock = threading.Event(), threading.Lock()
        lock.acquire()
        threading.Thread(target=sleeper, args=(started, lock), name="sleeper").start()
        # Its wait must end while it has frames, which the interpreter's exit takes away.
        ending.callback(lock.release)
        started.wait()
    if sys.argv[2:] == ["wait"]:
        print("ready", flush=True)
        sys.stdin.readline()
    globals()[sys.argv[1]]()


with contextlib.ExitStack() as stack:
    main(stack)
