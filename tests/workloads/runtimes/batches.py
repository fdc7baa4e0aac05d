"""Does a fixed batch of work, some 25 frames deep, for each line on stdin, and prints its time.

That is the time on the CPU or stopped: what passed, less the wait in the run queue.
"""

import cProfile
import functools
import pathlib
import sys
import time
from typing import Callable, Iterator


def words(count: int) -> Iterator[str]:
    for number in range(count):
        yield f"word{number % 97}"


def weigh(word: str) -> int:
    return len(word.upper())


def handle() -> int:
    return sum(weigh(word) for word in sorted(words(200), key=weigh))


def add_layer(inner: Callable[[], int], number: int) -> Callable[[], int]:
    """As in a framework, each is another function, and every other one is in another file."""
    scope = {"inner": inner}
    exec(compile(f"def layer_{number}():\n    return inner()",
                 f"/usr/lib/python3/dist-packages/framework/part_{number // 2}.py", "exec"), scope)
    return scope[f"layer_{number}"]


serve = functools.reduce(add_layer, range(20), handle)


def own_time() -> int:
    return time.monotonic_ns() - int(pathlib.Path("/proc/self/schedstat").read_text().split()[1])


def batch() -> None:
    for _ in range(1500):
        serve()


print("ready", flush=True)
for line in sys.stdin:
    start = own_time()
    cProfile.Profile().runcall(batch) if line == "cProfile\n" else batch()
    print(own_time() - start, flush=True)
