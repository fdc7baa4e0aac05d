"""Debian's Ruby for arm64. Emulated, it takes minutes, so only "make test-ruby-arm64" runs this."""

from harness import arm64_machine


def test_ruby_is_walked():
    with arm64_machine.boot("6.1", packages=["ruby"]) as guest:
        result = guest.attempt("cd /thprof/tests/system; unshare -pf --mount-proc "
                               "python3 -m pytest -q --tb=short test_arm64_ruby.py")

    assert result.status == 0 and "2 passed" in result.stdout, result.stdout + result.stderr
