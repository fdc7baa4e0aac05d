"""How much of each of the kernel's limits on BPF is used. The figures go to the test's log."""

import json
import re

import pytest

from bpf_object import CallGraph
from harness.disk import BUILD

MAX_VERIFIED_INSTRUCTIONS = 1_000_000
MAX_PER_CPU_VALUE_BYTES = 32_768
MAX_STACK_BYTES = 512
MAX_CALL_DEPTH = 8

USABLE_SHARE = 0.9
SPARE_CALL_FRAMES = 2
# Only where the kernel has uprobe_multi.
OPTIONAL_PROGRAMS = {"on_call_multiple"}


@pytest.fixture(scope="module")
def graph():
    return CallGraph(BUILD / "bpf/thprof.bpf.o")


@pytest.fixture
def check(capsys):
    """Prints a budget's figures, and fails if one is over what is allowed."""
    def run(budget, used, limit, allowed=None, notes=None):
        allowed = allowed or int(limit * USABLE_SHARE)
        rows = {name: f"{used[name]:9,} {used[name] / limit:4.0%}  {name}"
                for name in sorted(used, key=used.get, reverse=True)}
        with capsys.disabled():
            print(f"\n{budget}: the limit is {limit:,}, and {allowed:,} are allowed",
                  *rows.values(), sep="\n")
        assert min(used.values()) > 0
        over = {name: (notes or used)[name] for name in used if used[name] > allowed}
        assert not over, f"{budget}: over {allowed:,}"
    return run


def test_verified_instructions_and_per_cpu_values(served, graph, check):
    """After recordings of memory, calls and wall time, for which some programs are first loaded."""
    release, descriptors, programs, maps, journal = served.run("""
        set_sysctl vm.nr_hugepages 1
        thprofctl record --memory --name none -d 1ms 2> /dev/null
        thprofctl record --count malloc -- true 2> /dev/null || true  # the probe may be refused
        thprofctl record --wall --titles --name none -d 0 2> said &
        wait_until grep -q 'thprofctl: recording ' said
        uname -r; echo ==
        cat /proc/$(systemctl show --value --property MainPID thprofd)/fdinfo/*; echo ==
        bpftool --json prog show; echo ==
        bpftool --json map show; echo ==
        kill $!
        wait
        journalctl --sync
        journalctl INVOCATION_ID=$(systemctl show --value --property InvocationID thprofd) + \\
            _SYSTEMD_INVOCATION_ID=$(systemctl show --value --property InvocationID thprofd)
    """).split("==\n", 4)
    names = {each["id"]: each.get("name") for each in json.loads(programs)}
    verified = {names[int(number)]: int(count) for number, count in re.findall(
        r"^prog_id:\s+(\d+)\n(?:(?!pos:).*\n)*?verified_insns:\s+(\d+)", descriptors, re.M)}
    own_maps = set(map(int, re.findall(r"^map_id:\s+(\d+)", descriptors, re.M)))
    per_cpu = {f"{each['name']} ({each['id']})": each["bytes_value"] for each in json.loads(maps)
               if each["id"] in own_maps and "percpu" in each["type"]}

    assert set(verified) | OPTIONAL_PROGRAMS == set(graph.programs)
    assert "Started thprofd" in journal and "without the runtime" not in journal
    check(f"verified instructions on {release.strip()}", verified, MAX_VERIFIED_INSTRUCTIONS)
    check("bytes of a per-CPU value", per_cpu, MAX_PER_CPU_VALUE_BYTES)


def test_call_depth(graph, check):
    chains = {name: graph.call_depth(name) for name in graph.programs}
    used = {name: depth for name, (depth, _) in chains.items()}

    assert max(used.values()) > 2, "no calls were found"
    check("call frames", used, MAX_CALL_DEPTH, MAX_CALL_DEPTH - SPARE_CALL_FRAMES, notes=chains)


def test_stack_depth(graph, check):
    chains = {name: graph.stack_bytes(name) for name in graph.programs}
    used = {name: size for name, (size, _) in chains.items()}

    assert max(used.values()) > MAX_STACK_BYTES / 4, "no frames were found"
    check("bytes of stack", used, MAX_STACK_BYTES, notes=chains)
