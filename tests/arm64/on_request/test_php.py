"""Debian's PHP for arm64. Emulated, it takes minutes, so only "make test-php-arm64" runs this."""

from harness import arm64_machine


def test_php_is_walked():
    with arm64_machine.boot("6.1", packages=["php-cli"]) as guest:
        result = guest.attempt("cd /thprof/tests/system; unshare -pf --mount-proc "
                               "python3 -m pytest -q --tb=short test_arm64_php.py")

    assert result.status == 0 and "3 passed" in result.stdout, result.stdout + result.stderr
