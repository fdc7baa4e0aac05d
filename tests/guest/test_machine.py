"""Targets wider than a process, and the kernel's own code."""

import pytest

from harness.folded import assert_spin_is_whole, samples, share

LOAD_SLOW_FILTER = """
    bpftool prog load /usr/local/bin/slow_filter.o /sys/fs/bpf/slow_filter
    defer 'rm /sys/fs/bpf/slow_filter'
"""


def test_all_has_every_process_and_kernel_threads(served):
    # A loop device's data is copied by kernel workers.
    folded = served.run(r"""
        modprobe loop
        truncate -s 64M data
        device=$(losetup --find --show data)
        defer "losetup --detach $device"
        spin &
        while true; do dd if=$device of=/dev/null bs=1M iflag=direct status=none; done &
        record_until 100 '^kworker.*;worker_thread_\[k\]' --all
        thprofctl export --folded
    """)
    assert samples(folded, r"^spin;_start;.*;main;spin_outer;spin_inner") > 0
    assert samples(folded, r"^kworker[^;]*;(\w+_\[k\];)*kthread_\[k\];worker_thread_\[k\]") > 0
    assert samples(folded, r"^kworker[^;]*;\[truncated\]") == 0


def test_an_idle_cpu_shows_its_softirq_work_and_not_its_idleness(served):
    # Packets sent on CPU 0 are steered to CPU 1, which has nothing else to do.
    folded = served.run(LOAD_SLOW_FILTER + """
        bpftool net attach xdpgeneric pinned /sys/fs/bpf/slow_filter dev lo
        defer 'bpftool net detach xdpgeneric dev lo'
        echo 2 > /sys/class/net/lo/queues/rx-0/rps_cpus
        defer 'echo 0 > /sys/class/net/lo/queues/rx-0/rps_cpus'
        taskset -p 1 $$ > /dev/null
        ping -q -i 0.2 127.0.0.1 > /dev/null &
        record_until 20 'do_idle.*net_rx_action' --all
        thprofctl export --folded
    """)
    assert samples(folded, r"^swapper.*;do_idle_\[k\];.*;net_rx_action_\[k\]") >= 20
    assert samples(folded, r"(safe_halt|default_idle)_\[k\]$") == 0


@pytest.mark.parametrize("target", [
    "--unit-name chosen", "--unit-name chosen.service",
    "--cgroup /sys/fs/cgroup/system.slice/chosen.service",
])
def test_a_service_is_recorded_without_its_neighbours(served, target):
    folded = served.run(f"""
        cp /usr/local/bin/spin bystander
        ./bystander &
        systemd-run --quiet --unit chosen --service-type exec spin
        defer 'systemctl stop chosen'
        record_until 100 . {target}
        thprofctl export --folded
    """)
    assert share(folded, r"^spin;") == 1
    assert_spin_is_whole(folded)


def test_a_module_loaded_after_the_daemon_gets_its_names(served):
    names, folded = served.run(r"""
        modprobe brd rd_nr=1 rd_size=16384
        defer 'wait_until rmmod brd'
        awk '$4 == "[brd]" { printf "%s ", $3 }' /proc/kallsyms; echo
        while true; do dd if=/dev/zero of=/dev/ram0 bs=1M count=16 oflag=direct status=none; done &
        record_until 10 'submit_bio.*;brd_' --name dd
        thprofctl export --folded
    """).split("\n", 1)
    assert samples(folded, r";__submit_bio_\[k\];brd_submit_bio_\[k\]") > 0, folded
    frames = {frame for line in folded.splitlines() for frame in line.split(" ")[0].split(";")}
    assert {frame[:-4] for frame in frames if frame.startswith("brd")} <= set(names.split())


def test_a_bpf_program_loaded_after_the_daemon_gets_its_name(served):
    name, folded = served.run(LOAD_SLOW_FILTER + """
        grep -o 'bpf_prog_[0-9a-f]*_slow_step' /proc/kallsyms | tail -n 1
        head -c 64 /dev/zero > packet
        bpftool prog run pinned /sys/fs/bpf/slow_filter data_in packet repeat 100000 &
        record_until 20 bpf_prog_ --pid $!
        thprofctl export --folded
    """).split("\n", 1)
    assert samples(folded, rf";{name}_\[k\]") > 0, folded


def test_kernel_frames_have_names_at_kptr_restrict_2(served):
    folded = served.run("""
        set_sysctl kernel.kptr_restrict 2
        grep -q '^0* T vfs_read$' /proc/kallsyms
        dd if=/dev/zero of=/dev/null bs=1M &
        record_until 50 . --pid $!
        thprofctl export --folded
    """)
    assert samples(folded, r";ksys_read_\[k\];vfs_read_\[k\];read_zero_\[k\]") > 0, folded
