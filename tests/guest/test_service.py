"""The installed service, as its first user meets it."""

import re

from harness.folded import assert_spin_is_whole, samples, share

# From linux/capability.h: DAC_READ_SEARCH, SYS_PTRACE, SYS_ADMIN, PERFMON and BPF.
MONITOR_CAPABILITIES = sum(1 << bit for bit in (2, 19, 21, 38, 39))


def test_the_three_commands_give_whole_stacks_of_redis(unserved):
    pid, folded = unserved.run("""
        redis-server --save '' > redis.log &
        redis=$!
        wait_until redis-cli ping
        redis-benchmark -q -l -c 4 -P 16 -t set,get > /dev/null &

        systemctl start thprofd
        thprofctl record --pid $redis --per-thread
        thprofctl export --folded > out.folded

        echo $redis
        cat out.folded
    """).split("\n", 1)

    main_thread = rf"^redis-server \({pid}\);redis-server \({pid}\);"
    assert samples(folded, rf"^redis-server \({pid}\);[^;]+ \(\d+\);") == samples(folded)
    assert samples(folded, rf"{main_thread}_start;.*;main;aeMain;.*;processCommand;") > 0
    assert samples(folded, rf"{main_thread}_start;.*;aeMain;.*;tcp_sendmsg_\[k\]") > 0
    assert share(folded, r"\[truncated\]|\[lost\]") <= 0.005, folded


def test_only_the_monitor_has_capabilities(served):
    output = served.run("""
        monitor=$(systemctl show --value --property MainPID thprofd)
        id -u thprof
        cat /proc/$monitor/status
        for pid in $(grep -vx $monitor /sys/fs/cgroup/system.slice/thprofd.service/cgroup.procs); do
            cat /proc/$pid/task/*/status
        done
    """)
    uid, *tasks = re.split(r"^Name:", output, flags=re.M)
    monitor, *workers = (dict(re.findall(r"^(\w+):\s+(\S+)", task, re.M)) for task in tasks)

    assert monitor["Uid"] == uid.strip() != "0"
    assert int(monitor["CapPrm"], 16) & ~MONITOR_CAPABILITIES == 0
    assert workers
    for thread in workers:
        assert [int(thread[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
        assert int(thread["Seccomp_filters"]) > int(monitor["Seccomp_filters"])


def test_stopping_leaves_nothing_in_the_kernel(unserved):
    result, programs = unserved.run("""
        ours() { bpftool prog list | awk '$2 ~ /perf_event|tracing|tracepoint/'; }
        none_left() { [ -z "$(ours)" ]; }

        systemctl start thprofd
        ours | grep perf_event > /dev/null
        systemctl stop thprofd
        systemctl show --value --property Result thprofd
        wait_until none_left || ours
    """).split("\n", 1)
    assert (result, programs) == ("success", "")

    status = unserved.attempt("thprofctl status")
    assert status.status == 1 and "systemctl start thprofd" in status.stderr


def test_record_starts_a_private_daemon_when_the_service_is_stopped(unserved):
    assert_spin_is_whole(unserved.run("""
        spin &
        wait_until grep -qx spin /proc/$!/comm
        record_until 100 . --pid $!
        thprofctl export --folded
    """))
    assert unserved.attempt("pidof thprofd").stdout == ""


def test_a_member_of_the_group_is_served_and_another_user_is_not(served):
    assert "spin_inner" in served.run("""
        echo 'm alice thprof' | systemd-sysusers -
        as alice thprofctl record -- timeout 2 spin || [ $? = 124 ]
        as alice thprofctl export --folded
    """)

    refused = served.attempt("as bob thprofctl record -d 1 --all")
    assert refused.status == 1
    assert re.search(r"group\W+thprof", refused.stderr), refused.stderr


def test_unwind_copy_gives_whole_stacks(guest):
    assert_spin_is_whole(guest.run("""
        thprofd --unwind copy --socket own.sock --state-dir state &
        export THPROF_SOCKET=own.sock
        wait_until thprofctl status
        spin &
        wait_until grep -qx spin /proc/$!/comm
        record_until 100 . --pid $!
        thprofctl export --folded
    """))


def test_the_service_starts_right_after_make_install(unserved):
    # The guest has no compiler, so make is told that the programs are up to date.
    assert unserved.run("""
        tar -xf /usr/local/bin/sources.tar
        mkdir build
        cp /usr/local/sbin/thprofd /usr/local/bin/thprofctl build

        make -s uninstall
        sed -i '/^thprof:/d' /etc/passwd /etc/shadow /etc/group /etc/gshadow
        systemctl show --value --property LoadState thprofd

        make -s install -o build/thprofd -o build/thprofctl > /dev/null
        systemctl start thprofd
        thprofctl status > /dev/null
        systemctl is-active thprofd
    """).split() == ["not-found", "active"]
