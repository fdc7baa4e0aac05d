"""Debian's Node.js for arm64. Emulated, it takes minutes: "make test-v8-arm64" runs this."""

from harness import arm64_machine


def test_node_is_walked():
    with arm64_machine.boot("6.1", packages=["nodejs"]) as guest:
        result = guest.attempt("cd /thprof/tests/system; unshare -pf --mount-proc "
                               "python3 -m pytest -q --tb=short test_arm64_v8.py")

    assert result.status == 0 and "5 passed" in result.stdout, result.stdout + result.stderr
