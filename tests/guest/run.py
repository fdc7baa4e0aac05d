#!/usr/bin/python3
"""Runs a bash script as root in a new guest, prints its output and exits with its status."""

import argparse
import sys
from pathlib import Path

from harness import arm64_machine
from harness.cache import KERNELS
from harness.machine import GuestError, boot


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("script", nargs="?", help="bash code (default: standard input)")
    parser.add_argument("-f", "--file", type=Path, action="append", default=[],
                        help="copy a file to /usr/local/bin, with the libraries that it needs")
    parser.add_argument("--bare", action="store_true", help="do not install thprof")
    parser.add_argument("--arm64", action="store_true",
                        help="an arm64 guest, with what \"make test-guest-arm64\" has built")
    parser.add_argument("--console", action="store_true",
                        help="also print the kernel's warnings and the journal")
    options = parser.parse_intermixed_args()
    script = options.script or sys.stdin.read()

    try:
        with (arm64_machine.boot(options.kernel, options.file) if options.arm64 else
              boot(options.kernel, options.file, install=not options.bare)) as guest:
            result = guest.attempt(script)
            print(result.stdout, end="", flush=True)
            print(result.stderr, end="", file=sys.stderr)
            if options.console:
                print(guest.console(), end="", file=sys.stderr)
            return result.status
    except GuestError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
