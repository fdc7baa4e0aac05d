"""A census of the unwind rules in this system's binaries, each held against libdw.

With arguments, of those files. Otherwise of /usr/bin, /usr/sbin and the library folder, but for
files over 30 MB. With --arm64, of those folders in the arm64 guest.
"""

import collections
import json
import pathlib
import sys

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "guest"))

from harness import arm64  # noqa: E402
from profiling import BUILD, run  # noqa: E402

ARM64 = sys.argv[1:] == ["--arm64"]
USR = (arm64.guest_root() if ARM64 else pathlib.Path("/")) / "usr"
LIBRARIES = USR / "lib" / (arm64.TRIPLET if ARM64 else "x86_64-linux-gnu")
FOLDERS = [USR / "bin", USR / "sbin", LIBRARIES]
KINDS = ["none", "register + offset", "indirect", "signal frame", "outermost", "unsupported"]
REGISTERS = ([*(f"x{number}" for number in range(31)), "sp"] if ARM64 else
             "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split())
INFERRED = [LIBRARIES / "libc.so.6", USR / "bin/bash", USR / "bin/redis-check-rdb",
            LIBRARIES / "libcrypto.so.3"]


def system_files() -> list[pathlib.Path]:
    return [path for folder in FOLDERS for path in sorted(folder.iterdir())
            if path.is_file() and not path.is_symlink() and path.stat().st_size < 30_000_000]


def add_up(mode: str, paths: list) -> collections.Counter:
    total: collections.Counter = collections.Counter()
    for path in paths:
        result = run(BUILD / "tests/tools/check_rules", mode, path)
        if result.stderr and mode == "cfi":
            print(result.stderr.splitlines()[0])
        if result.stdout:
            counts = json.loads(result.stdout)
            total.update(dict(zip(KINDS, counts.pop("kinds"))))
            total.update(dict(zip(REGISTERS, counts.pop("bases"))))
            total.update(counts | {"files": 1, "unsupported": 0})
    return total


def main() -> None:
    total = add_up("cfi", sys.argv[1 + ARM64:] or system_files())
    print(f"{total['files']} files, {total['rows']} rows, {total['bytes'] / total['rows']:.2f} "
          f"bytes a row; {total['agree']} addresses agree with libdw, {total['differ']} differ")
    for names in (KINDS, REGISTERS):
        print(", ".join(f"{name} {total[name]}" for name in names if total[name]))

    total = add_up("inferred", INFERRED)
    count = total["agree"] + total["differ"] + total["unknown"]
    print(f"inferred with .eh_frame hidden: of {count} instructions {total['agree'] / count:.2%} "
          f"right, {total['differ'] / count:.2%} wrong, {total['unknown'] / count:.2%} unknown")


if __name__ == "__main__":
    main()
