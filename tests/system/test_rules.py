"""The unwind tables of large system binaries, against libdw."""

import json

import pytest

from profiling import BUILD, SANITIZED, run

CHECK_RULES = BUILD / "tests" / "tools" / "check_rules"
LIBRARIES = "/usr/lib/x86_64-linux-gnu/"
LLVM = f"{LIBRARIES}libLLVM-{run('llvm-config', '--version').stdout.split('.')[0]}.so"


def check(mode, path):
    result = run(CHECK_RULES, mode, path)
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize("path", [
    LIBRARIES + "libc.so.6", LIBRARIES + "ld-linux-x86-64.so.2", LIBRARIES + "libcrypto.so.3",
    LIBRARIES + "libgcrypt.so.20", LIBRARIES + "libstdc++.so.6", "/usr/bin/python3",
    *[LLVM] * (not SANITIZED)])
def test_every_row_steps_as_libdw_does(path):
    counts, differences = check("cfi", path)

    assert (counts["differ"], counts["unsupported"]) == (0, 0), differences
    assert counts["agree"] > counts["rows"] > 2000
    assert counts["bytes"] <= 6 * counts["rows"]


@pytest.mark.parametrize("path", [LIBRARIES + "libc.so.6", "/usr/bin/bash"])
def test_rules_inferred_from_code_agree_with_the_compilers(path):
    counts, _ = check("inferred", path)

    assert counts["differ"] < counts["agree"] / 500
    assert counts["unknown"] < counts["agree"] / 20
