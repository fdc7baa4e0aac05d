"""What "make deps" asks of apt, with stand-ins for the programs that it calls."""

import os

import pytest


@pytest.fixture
def deps(make, tmp_path):
    """Runs make where only `installed` is; gives its result and the calls that it made."""
    calls = tmp_path / "calls"

    def run(*goals, installed=(), uid=0, apt_status=0):
        for name, body in {
            "id": f"echo {uid}",
            "dpkg-query": "printf 'installed %s\\n' dpkg " + " ".join(installed),
            # The pause gives a goal that does not wait its chance to overtake.
            "apt-get": f'sleep 0.1; echo "$@" >> {calls}; exit {apt_status}',
        }.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        calls.write_text("")
        result = make(f"BUILD={tmp_path}/build", f"--eval=probe: ; echo probe >> {calls}", *goals,
                      PATH=f"{tmp_path}:{os.environ['PATH']}")
        return result, [line.split() for line in calls.read_text().splitlines()]
    return run


def test_packages_come_before_other_goals_even_in_parallel(deps):
    result, (update, install, probe) = deps("-j4", "probe", "deps", installed=["gcc"])
    assert result.returncode == 0
    assert "update" in update and probe == ["probe"]
    assert {"install", "clang", "shellcheck", "qemu-system-x86"} <= set(install)
    assert "gcc" not in install


def test_apt_is_not_called_when_all_is_there(deps):
    _, (_, install) = deps("deps")
    result, calls = deps("deps", installed=install, uid=1000)
    assert (result.returncode, calls) == (0, [])


def test_a_package_that_another_provides_is_not_installed(deps):
    _, (_, install) = deps("deps", installed=["'toolchain gcc (= 4:12), clang'"])
    assert "make" in install and not {"gcc", "clang"} & set(install)


def test_building_alone_needs_no_test_packages(deps):
    _, (_, install) = deps("deps", "clean")
    assert "libbpf-dev" in install and "qemu-system-x86" not in install


def test_the_first_tiers_need_no_guest_browser_or_linter(deps):
    _, (_, install) = deps("deps", "test", apt_status=100)
    assert {"libbpf-dev", "libcmocka-dev", "redis-tools"} <= set(install)
    assert not {"qemu-system-x86", "chromium", "clang-tidy"} & set(install)


def test_no_server_is_installed_as_a_service(deps):
    _, (_, install) = deps("deps")
    assert "mariadb-server-core" in install
    assert not {"postgresql", "memcached", "mariadb-server", "redis-server"} & set(install)


def test_only_the_benchmarks_bring_their_peers(deps):
    _, (_, install) = deps("deps")
    assert "bpftrace" not in install
    _, (_, install) = deps("deps", "bench", apt_status=100)
    assert {"bpftrace", "linux-perf", "libbpf-dev"} <= set(install)


def test_a_failed_installation_stops_the_other_goals(deps):
    result, calls = deps("deps", "probe", apt_status=100)
    assert result.returncode != 0 and ["probe"] not in calls


def test_a_user_is_told_to_use_sudo(deps):
    result, calls = deps("deps", uid=1000)
    assert result.returncode != 0 and not calls
    assert "sudo make deps" in result.stderr


def test_a_dry_run_installs_nothing(deps):
    result, calls = deps("-n", "deps")
    assert (result.returncode, calls) == (0, [])
