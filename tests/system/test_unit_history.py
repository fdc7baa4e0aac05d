"""--unit-name on a history of known cgroups. What takes a running systemd is in the guest tests."""

import pytest

from pushing import Segment, serve

CGROUPS = {
    "io": "/system.slice/_io.service", "underscore": "/system.slice/__own.service/sub",
    "a": "/system.slice/system-thpool.slice/thpool@a.service",
    "b": "/system.slice/system-thpool.slice/thpool@b.service",
    "socket": "/system.slice/thpool@a.socket", "longer": "/system.slice/thpool-x@a.service",
    "words": r"/system.slice/two\x20words.service", "swap": "/system.slice/thfile.swap",
}


def test_names_select_as_systemd_writes_them(start_daemon, tmp_path):
    segment = Segment()
    for process, cgroup in CGROUPS.items():
        segment.run(process, cgroup=cgroup, second=1)
    daemon = serve(start_daemon, tmp_path / "d", segment)

    def selected(name):
        folded = daemon.ctl("export", "--folded", "--since", "1h", "--unit-name", name).stdout
        return sorted(line.split(";")[0] for line in folded.splitlines())

    for name, expected in {
        "io": ["io"], "_io.service": ["io"], "_own": ["underscore"], "own": [],
        "thpool@a": ["a"], "thpool@": ["a", "b"], "thpool@*.service": ["a", "b"],
        "thpool@.socket": ["socket"], "system-thpool.slice": ["a", "b"],
        "two words": ["words"], r"two\x20words": ["words"], "thfile.swap": ["swap"],
    }.items():
        assert selected(name) == expected, name


@pytest.mark.parametrize("name, message", [
    ("thprof-none.timer", "name the service that it starts"), ("x" * 300, "at most 255 bytes")],
    ids=["timer", "long"])
def test_what_can_be_no_cgroup_is_refused(daemon, name, message):
    assert message in daemon.ctl("threads", "--since", "1h", "--unit-name", name, status=1).stderr
