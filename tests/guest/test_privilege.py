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
        thprofctl record --count main --pid $! -d 0.1 || true
        record_until 100 . --pid $!
        thprofctl export --folded
        setpriv --reuid alice --regid alice --clear-groups spin &
        wait_until grep -qx spin /proc/$!/comm
        thprofctl record --count main --pid $! -d 0.1 || true
    """)
    assert result.status == 0, result.stderr
    assert "thprofd needs CAP_SYS_PTRACE" in result.stderr
    assert "to count its functions: thprofd has neither CAP_SYS_ADMIN nor" in result.stderr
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


def test_counting_without_sys_admin_works_or_names_it(guest):
    """Which of the two depends on the kernel's fixes."""
    result = guest.attempt(f"""
        set_sysctl kernel.perf_event_paranoid 2
        {daemon_with("bpf", "perfmon", "checkpoint_restore")} --check
    """)
    said = dict(re.findall(r"^(.+?)  +(.*)", result.stdout, re.M))

    assert [said[name] for name in ("sampling", "kernel stacks", "wall time", "perf maps")] == [
        "works"] * 4, result.stdout
    assert said["counts"] == "works" or "only with CAP_SYS_ADMIN" in said["counts"]
    assert result.status == (said["counts"] != "works")


def test_the_service_stays_under_its_units_memory_ceiling(unserved):
    shipped, peak, restarts, log = unserved.run(r"""
        systemctl show --value --property MemoryMax thprofd
        mkdir /run/systemd/system/thprofd.service.d
        defer 'systemctl stop thprofd; rm -r /run/systemd/system/thprofd.*; systemctl daemon-reload'
        printf '[Service]\nMemoryMax=256M\n' > /run/systemd/system/thprofd.service.d/override.conf
        systemctl daemon-reload
        systemctl start thprofd

        # Root's, so that no user's quota applies. Its symbol table is 400 MiB of a hole.
        cp /usr/local/bin/spin hungry
        table=$(od -An -tu8 -j40 -N8 hungry)
        for number in $(seq 0 $(( $(od -An -tu2 -j60 -N2 hungry) - 1 ))); do
            header=$(( table + 64 * number ))
            [ $(od -An -tu4 -j$(( header + 4 )) -N4 hungry) = 2 ] || continue
            printf '\0\0\0\031' | dd of=hungry bs=1 seek=$(( header + 32 )) conv=notrunc status=none
        done
        truncate -s 500M hungry
        ./hungry &
        wait_until grep -qx hungry /proc/$!/comm
        record_until 10 hungry --pid $!

        cat /sys/fs/cgroup/system.slice/thprofd.service/memory.peak
        thprofctl status --json | grep -o '"worker_restarts": [0-9]*'
        thprofctl status --modules
    """).split("\n", 3)

    assert int(shipped) == 2 << 30 and int(peak) < 200 << 20
    assert restarts.endswith(" 0") and "/hungry: not read for lack of memory" in log


def test_the_service_takes_up_a_state_directory_that_was_made_again(unserved):
    unserved.run("""
        defer 'systemctl stop thprofd; systemctl reset-failed'
        has_history() { ls /var/lib/thprof/*.data && thprofctl report --since 1m; }
        systemctl start thprofd
        spin &
        wait_until has_history
        rm -r /var/lib/thprof
        mkdir /var/lib/thprof
        thprofctl status | grep 'something else has removed'
        has_restarted() { [ "$(systemctl show --value --property NRestarts thprofd)" != 0 ]; }
        wait_until has_restarted
        systemctl start thprofd    # only waits for the start that is under way
        wait_until has_history
    """)
