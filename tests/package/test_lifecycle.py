"""The package's life on a Debian machine. Each stage is a fixture that needs the one before."""

import re

import pytest

from building import BUILD, CHECKOUT, field, run
from debian_root import debian_root
from tests.guest.harness.folded import samples, share
from tests.guest.harness.machine import boot

WHOLE_SPIN = r";_start;([^;]+;){2}main;spin_outer;spin_inner"
FILES = "find /etc /usr /var/lib /run -name '*thprof*'"


def state_of(guest, unit):
    properties = "LoadState,UnitFileState,ActiveState,InvocationID"
    return dict(re.findall(r"(\w+)=(.*)", guest.run(f"systemctl show -p {properties} {unit}")))


@pytest.fixture(scope="module")
def guest(release, tmp_path_factory):
    """Has the package as next.deb, and as first.deb with a lower version."""
    folder = tmp_path_factory.mktemp("packages")
    run("dpkg-deb", "--raw-extract", release.package, folder / "first")
    run("sed", "-i", "s/^Version: .*/&~1/", folder / "first/DEBIAN/control")
    run("dpkg-deb", "--build", "-Znone", folder / "first", folder / "first.deb")
    (folder / "next.deb").symlink_to(release.package)

    files = [folder / "first.deb", folder / "next.deb", BUILD / "tests/guest/spin"]
    root = debian_root(field(release.package, "Depends"))
    with boot("6.1", files, install=False, root=root) as booted:
        yield booted


@pytest.fixture(scope="module")
def installed(guest):
    guest.run("dpkg --install /usr/local/bin/first.deb")
    return {unit: state_of(guest, unit) for unit in ("thprofd", "thprof-push")}


@pytest.fixture(scope="module")
def profiled(guest, installed):
    """Runs the README's three commands; gives the profile, and the history of that time."""
    commands = re.search(r"^sudo systemctl start thprofd\n.*\n.*\n",
                         (CHECKOUT / "README.md").read_text(), re.M)[0]
    return guest.run(f"""
        in_history() {{ thprofctl export --folded --since 1h --name spin | grep spin_inner; }}
        spin &
        wait_until in_history
        {commands.replace("sudo ", "").replace("1234", "$!")}
        kill $!
        wait $! || true
        cat out.folded
        echo ==
        in_history
    """).split("==\n")


@pytest.fixture(scope="module")
def upgraded(guest, profiled):
    history, status = guest.run("""
        sed 's/^history-rate = .*/history-rate = 23/' /usr/share/doc/thprof/thprofd.conf.example \\
            > /etc/thprof/thprofd.conf
        dpkg --install /usr/local/bin/next.deb >&2
        thprofctl export --folded --since 1h --name spin
        echo ==
        thprofctl status
    """).split("==\n")
    return history, status, {unit: state_of(guest, unit) for unit in ("thprofd", "thprof-push")}


@pytest.fixture(scope="module")
def removed(guest, upgraded):
    """Removes it while thprof-push runs; that has no server here, so it only sleeps."""
    left = guest.run(f"""
        own=/run/systemd/system/thprof-push.service.d
        mkdir $own
        printf '[Service]\\nExecStart=\\nExecStart=/bin/sleep infinity\\n' > $own/sleep.conf
        touch /etc/thprof/push.conf /etc/thprof/push.credentials
        systemctl enable --now thprof-push
        systemctl is-active --quiet thprof-push
        rm -r $own

        dpkg --remove thprof >&2
        {FILES}
        ls -d /var/lib/thprof/*.data
    """).split()
    return left, [state_of(guest, unit) for unit in ("thprofd", "thprof-push")]


@pytest.fixture(scope="module")
def purged(guest, removed):
    return guest.run(f"dpkg --purge thprof >&2; {FILES}").split()


def test_installing_starts_the_daemon_and_nothing_else(installed):
    assert {unit: (state["UnitFileState"], state["ActiveState"])
            for unit, state in installed.items()} == {
        "thprofd": ("enabled", "active"), "thprof-push": ("disabled", "inactive")}


def test_the_readmes_three_commands_give_whole_stacks(profiled):
    folded, _ = profiled
    assert share(folded, rf"^spin \(\d+\);spin \(\d+\){WHOLE_SPIN}") >= 0.9, folded


def test_an_upgrade_restarts_the_daemon_with_its_history_and_settings(installed, profiled,
                                                                      upgraded):
    history, status, units = upgraded
    assert units["thprofd"]["ActiveState"] == "active"
    assert units["thprofd"]["InvocationID"] != installed["thprofd"]["InvocationID"]
    assert units["thprof-push"] == installed["thprof-push"]
    assert samples(history, WHOLE_SPIN) >= samples(profiled[1], WHOLE_SPIN) > 0
    assert "23 Hz" in status


def test_removing_stops_the_services_and_keeps_history_and_settings(removed):
    left, units = removed
    assert {(unit["LoadState"], unit["ActiveState"]) for unit in units} == {
        ("not-found", "inactive")}
    assert "/var/lib/private/thprof-push" in left
    assert "/etc/thprof/thprofd.conf" in left and any(name.endswith(".data") for name in left)
    assert not [name for name in left if name.startswith(("/usr/", "/run/thprof"))]


def test_purging_leaves_only_the_user(guest, purged):
    assert purged == []
    assert guest.run("id --name --group thprof") == "thprof\n"
