"""The history and the service's survival, where it takes a machine of one's own."""

import json

from harness.disk import BUILD
from harness.folded import assert_spin_is_whole, samples
from harness.machine import boot

IN_HISTORY = """
    in_history() { thprofctl export --folded "$@" | grep spin_inner; }
"""


def test_a_service_that_is_gone_is_found_by_its_unit_and_cgroup(served):
    by_unit, by_cgroup, by_part, by_bob = served.run(IN_HISTORY + """
        echo -e '[Service]\\nExecStart=/usr/local/bin/spin' > /run/systemd/system/gone.service
        defer 'rm /run/systemd/system/gone.service'
        systemctl start gone
        wait_until in_history --since 1m --unit-name gone
        systemctl stop gone
        for filter in '--unit-name gone' '--cgroup /system.slice/gone.service' \\
                      '--cgroup /system'; do
            thprofctl export --folded --since 10m $filter
            echo ==
        done
        as bob thprofctl export --folded --since 10m --unit-name gone
    """).split("==\n")

    assert samples(by_unit, r"^spin;_start;.*;main;spin_outer;spin_inner") > 0
    assert by_unit == by_cgroup and "thprof" not in by_unit
    assert by_part == by_bob == ""


def test_an_ordinary_user_records_their_own_until_it_is_undumpable(served):
    own, guarded = served.run("""
        cp /usr/local/bin/spin setgid
        chmod 2755 setgid
        as bob /usr/local/bin/spin & as bob ./setgid &
        wait_until pidof spin
        wait_until pidof setgid
        defer "kill $(pidof spin) $(pidof setgid)"
        recorded() { as bob thprofctl record --name 's*' -d 0.5 && has_samples 20 spin_inner; }
        wait_until recorded
        thprofctl export --folded | grep ^spin
        echo ==
        thprofctl export --folded | grep -v ^spin || true
    """).split("==\n")

    assert_spin_is_whole(own)
    assert "_[k]" not in own and "setgid" not in guarded


def test_a_step_of_the_clock_misorders_nothing(served):
    profile = json.loads(served.run(IN_HISTORY + """
        spin_as() {
            cp /usr/local/bin/spin $1
            ./$1 &
            wait_until in_history --since 5m --name $1
            kill $!
            wait $! || true
        }
        spin_as before
        date -s '-3 hours' > /dev/null
        defer "date -s '+3 hours' > /dev/null"
        between=$(date +%s.%N)
        spin_as after
        in_history --since 5m --until @$between --name before > /dev/null
        thprofctl threads --json --since @$between
    """))

    assert {"before", "after"} & {row["process"] for row in profile} == {"after"}


def test_cpus_are_sampled_after_they_come_online(unserved):
    assert unserved.run(IN_HISTORY + """
        online=/sys/devices/system/cpu/cpu1/online
        defer "systemctl stop thprofd; echo 1 > $online"
        echo 0 > $online
        systemctl start thprofd
        for name in plugged replugged; do
            echo 0 > $online
            echo 1 > $online
            cp /usr/local/bin/spin $name
            taskset -c 1 ./$name &
            wait_until in_history --since 5m --name $name
            kill $!
            echo $name
        done
    """).split() == ["plugged", "replugged"]


def test_waits_have_whole_stacks_on_a_cpu_that_came_back(served):
    folded = served.run("""
        online=/sys/devices/system/cpu/cpu1/online
        defer "echo 1 > $online"
        cp /usr/local/bin/spin napper
        thprofctl record --wall --name napper -d 0 &
        recorder=$!
        wait_until test -s thprof.data
        echo 0 > $online
        echo 1 > $online
        taskset -c 1 ./napper nap &
        wait_until has_samples 200 'main;nap;.*blocked'
        kill $recorder
        wait $recorder
        thprofctl export --folded --state blocked
    """)

    # Without the CPU's event, only the naps that are under way at a look every 2 s are whole.
    assert samples(folded, r"_start;.*;main;nap;.*nanosleep") >= 200, folded


def test_the_service_outlives_its_worker(served):
    assert served.run("""
        thprofctl status > /dev/null
        monitor=$(systemctl show --value --property MainPID thprofd)
        kill -KILL $(grep -vx $monitor /sys/fs/cgroup/system.slice/thprofd.service/cgroup.procs)
        wait_until sh -c 'thprofctl status | grep "restarts of its worker"'
        systemctl show --value --property WatchdogUSec thprofd
    """) == "1min\n"


def test_lockdown_is_named(guest):
    # Lockdown lasts until the next boot.
    series = ".".join(guest.run("uname -r").split(".")[:2])
    with boot(series, [BUILD / "thprofd"], install=False) as locked:
        result = locked.attempt("""
            mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
            echo confidentiality > /sys/kernel/security/lockdown
            timeout 60 thprofd --socket own.sock --state-dir state
        """)
    assert result.status == 1 and "lockdown" in result.stderr
