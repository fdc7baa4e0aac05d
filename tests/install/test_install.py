"""What "make install" lays down, as systemd's own tools judge it."""

import re
import subprocess

import pytest

UNITS = ["thprofd.service", "thprof-push.service"]


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("arguments, prefix", [
    ([], "usr/local"), (["PREFIX=/usr"], "usr"), (["PREFIX=/opt/thprof"], "opt/thprof"),
])
def test_everything_goes_under_the_prefix(staged, root, arguments, prefix):
    staged("install", *arguments)

    assert all(name.startswith(f"{prefix}/") for name in files_in(root))
    assert files_in(root / prefix) >= {
        "bin/thprofctl", "sbin/thprofd", "share/man/man1/thprofctl.1", "share/man/man8/thprofd.8",
        "lib/systemd/system/thprofd.service", "lib/sysusers.d/thprof.conf",
        "share/doc/thprof/thprofd.conf.example",
    }
    for name in files_in(root / prefix):
        mode = 0o755 if name.startswith(("bin/", "sbin/")) else 0o644
        assert (root / prefix / name).stat().st_mode & 0o7777 == mode, name

    unit = (root / prefix / "lib/systemd/system/thprofd.service").read_text()
    assert re.findall(r"^ExecStart=(.*)", unit, re.M) == [f"/{prefix}/sbin/thprofd"]
    for program in ("bin/thprofctl", "sbin/thprofd"):
        version = subprocess.check_output([root / prefix / program, "--version"], text=True)
        assert version.startswith(program.split("/")[1] + " ")


def test_uninstall_removes_all_that_was_installed_and_nothing_else(staged, root):
    staged("install")
    (root / "usr/local/bin/other").touch()
    staged("uninstall")
    assert files_in(root) == {"usr/local/bin/other"}


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_understands_every_line_of_the_unit(staged, root, unit):
    staged("install", "PREFIX=/usr")
    (root / "usr/lib/systemd/system/sysinit.target").write_text("[Unit]\n")
    result = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", f"--root={root}", unit],
        capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("unit", UNITS)
def test_the_unit_scores_two_or_less(staged, root, unit):
    staged("install", "PREFIX=/usr")
    report = subprocess.check_output(
        ["systemd-analyze", "security", "--offline=true",
         root / "usr/lib/systemd/system" / unit], text=True)
    assert float(re.search(rf"exposure level for {unit}: ([\d.]+)", report)[1]) <= 2.0
