"""Incidents that take a machine of one's own: a frozen file system, a CPU limit, an OOM kill."""

import json


def test_a_frozen_file_system_a_cpu_limit_and_a_kill_are_found(served):
    found, causes = map(json.loads, served.run(r"""
        cp /usr/local/bin/service logger
        ln -s /usr/local/bin/spin limited
        sleep 600 | ./logger 2 0 /var/tmp/access.log > /dev/null &
        systemd-run -q --unit limited $PWD/limited
        defer 'systemctl stop limited'
        systemd-run -q -G -p MemoryMax=8M -p MemorySwapMax=0 --unit greedy tail /dev/zero
        # Under emulation a sweep costs far more, so they may be further apart.
        sweeps() {
            ns=$(thprofctl status --json | sed -n 's/.*"sweep_interval_ns": *\([0-9]*\).*/\1/p')
            sleep $(( ($1 * ns + 500000000) / 1000000000 ))
        }
        sweeps 6
        fsfreeze -f /; sweeps 5; fsfreeze -u /
        sweeps 2
        systemctl set-property --runtime limited CPUQuota=10%
        has() { thprofctl incidents --since 2m > listed; grep -q "$1" listed; }
        wait_until has 'limited.*throttled'
        thprofctl incidents --since 2m --json
        echo next
        thprofctl why --since 2m --name logger --reason disk --json
    """).split("next\n"))
    by_kind = {(incident["process"], incident["kind"]): incident for incident in found}

    assert {("logger", "stall"), ("limited", "starved"), ("tail", "oom")} <= set(by_kind), found
    assert by_kind["logger", "stall"]["function"] == "log_access"
    assert by_kind["limited", "starved"]["unit"] == "limited.service"
    assert by_kind["tail", "oom"]["unit"] == "greedy.service"
    assert causes[0]["ns"] > 2 * 3e9 and "log_access" in causes[0]["stack"]
