"""What the daemon needs of the kernel, and what it says when that is missing."""

import re

import pytest

from harness.folded import assert_spin_is_whole


def daemon_with(*capabilities):
    """The command line of a daemon that runs as alice with only these capabilities."""
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return (f"setpriv --reuid alice --regid alice --clear-groups --inh-caps={granted} "
            f"--ambient-caps={granted} thprofd --socket own.sock --state-dir state")


@pytest.mark.parametrize("granted, missing", [
    (["perfmon"], "CAP_BPF"), (["bpf"], "CAP_PERFMON"), (["bpf", "perfmon"], "CAP_SYS_ADMIN"),
])
def test_a_missing_capability_is_named(guest, granted, missing):
    result = guest.attempt(f"""
        set_sysctl kernel.perf_event_paranoid 3
        timeout 60 {daemon_with(*granted)}
    """)
    assert result.status == 1
    assert re.findall(r"CAP_\w+", result.stderr) == [missing]
    assert "as root" in result.stderr


def test_bpf_and_perfmon_suffice_at_paranoid_2_with_a_warning_for_the_rest(guest):
    result = guest.attempt(f"""
        set_sysctl kernel.perf_event_paranoid 2
        {daemon_with("bpf", "perfmon")} &
        export THPROF_SOCKET=own.sock
        wait_until thprofctl status
        spin &
        wait_until grep -qx spin /proc/$!/comm
        record_until 100 . --pid $!
        thprofctl export --folded
    """)
    assert result.status == 0, result.stderr
    assert_spin_is_whole(result.stdout)
    assert set(re.findall(r"thprofd: warning: without (CAP_\w+)", result.stderr)) == {
        "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_CHECKPOINT_RESTORE"}


def test_missing_btf_is_named(guest):
    result = guest.attempt("""
        unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf &&
                               timeout 60 thprofd --socket own.sock --state-dir state'
    """)
    assert result.status == 1
    assert "/sys/kernel/btf/vmlinux" in result.stderr and "CONFIG_DEBUG_INFO_BTF" in result.stderr


def test_a_rate_above_the_kernels_ceiling_is_refused(served):
    result = served.attempt("""
        set_sysctl kernel.perf_event_max_sample_rate 500
        thprofctl record --all -d 0.1 -F 500 2> /dev/null
        echo served
        thprofctl record --all -d 0.1 -F 501
    """)
    assert (result.stdout, result.status) == ("served\n", 1)
    assert "500 Hz" in result.stderr and "kernel.perf_event_max_sample_rate" in result.stderr


def test_the_manuals_drop_in_runs_the_service_without_sys_admin(unserved):
    capabilities, folded = unserved.run(r"""
        set_sysctl kernel.perf_event_paranoid 2
        mkdir /run/systemd/system/thprofd.service.d
        defer 'systemctl stop thprofd; rm -r /run/systemd/system/thprofd.*; systemctl daemon-reload'
        grep -E '^(\[Service\]|\w+=)' /usr/local/share/man/man8/thprofd.8 \
            > /run/systemd/system/thprofd.service.d/override.conf
        systemctl daemon-reload
        systemctl start thprofd
        systemctl show --value --property CapabilityBoundingSet thprofd

        cp /usr/local/bin/spin .
        ./spin &
        wait_until grep -qx spin /proc/$!/comm
        rm spin
        record_until 100 . --pid $!
        thprofctl export --folded
    """).split("\n", 1)
    assert "cap_sys_admin" not in capabilities.split()
    assert_spin_is_whole(folded)
