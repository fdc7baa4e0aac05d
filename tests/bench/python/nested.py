"""Spins under as many Python frames as its argument says, each of another function."""

import sys


def spin() -> None:
    print("ready", flush=True)
    while True:
        sum(number * number for number in range(1000))


def main(depth: int) -> None:
    """Four frames are <module>, this, spin() and its generator."""
    scope = {"handle_step_0": spin}
    for level in range(1, depth - 3):
        source = f"def handle_step_{level}(): return handle_step_{level - 1}()"
        exec(compile(source, f"/srv/shop/lib/python3/site-packages/steps/step_{level // 3}.py",
                     "exec"), scope)
    scope[f"handle_step_{depth - 4}"]()


main(int(sys.argv[1]))
