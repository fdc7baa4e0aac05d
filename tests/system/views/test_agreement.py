"""A property test: for a random profile and view, every format has the totals that went in."""

import json
import random
import re

import pytest

import viewing
from pages import ExportedPage
from recordings import LOST, PERIOD_NS, REASONS, STATES, TRUNCATED, Frame, Recording, kernel
from viewing import add_up, export, rows, text

NO_FRAMES = "[no frames]"


def random_case(seed, path):
    """A recording, VIEW options, and the (stack, count) pairs that those select."""
    chance = random.Random(seed)
    recording = Recording()
    threads = [(recording.thread(tid, f"{chance.choice('ab')}-{tid}", pid=pid, process=f"p{pid}"),
                pid) for tid in range(101, chance.randint(103, 112)) for pid in [100 + tid % 2]]
    pid, focus = chance.choice([None, None, 100]), chance.choice([None, None, "f1"])
    user_only = chance.random() < 0.3
    states = STATES if seed % 3 == 0 else STATES[:1]
    selected = states[seed % 2:] or states
    expected = []
    for _ in range(chance.randint(50, 400)):
        thread, its_pid = chance.choice(threads + [(0, 0)])
        stack = [Frame(f"f{chance.randrange(9)}", address=chance.randrange(3))
                 for _ in range(chance.randrange(12))]
        stack += [kernel(f"k{chance.randrange(3)}") for _ in range(chance.choice([0, 0, 1, 3]))]
        stack = chance.choices([stack, [TRUNCATED] + stack, [LOST]], [20, 2, 1])[0]
        count = chance.choice([1, 1, 1, 2, 1000])
        state = chance.choice(states)
        wait = {"reason": chance.choice(REASONS), "waker": chance.choice(threads)[0]}
        recording.add(thread, stack, count, time_us=chance.randrange(10**7), state=state,
                      **wait if state == "blocked" else {})
        if (pid in (None, its_pid) and state in selected and
                focus in [None] + [frame.name for frame in stack]):
            names = [frame.name + "_[k]" * (frame.kind == "kernel") for frame in stack
                     if not (user_only and frame.kind == "kernel")]
            names += [f"[{state}]"] * (state != "running")
            expected.append((tuple(names) or (NO_FRAMES,), count))
    view = ["--by", viewing.GROUPINGS[seed % 4], *["--pid", pid] * bool(pid),
            *["--focus", focus] * bool(focus), *["--user-only"] * user_only,
            *["--state", ",".join(selected)] * (selected != states)]
    return recording.save(path), view, expected


def frames_only(names):
    return tuple(name for name in names if re.match(r"[fk]\d|\[", name)) or (NO_FRAMES,)


def owner(stack):
    """The function whose own time the tables take a sample for."""
    if stack[-1] not in ("[blocked]", "[runnable]"):
        return stack[-1]
    return ([name for name in stack if name[0] == "f"] or stack[:-1] or stack)[-1]


def tree_stacks(nodes):
    """From (id, parent, name, own cost) rows."""
    paths = {}
    for node, parent, name, cost in nodes:
        paths[node] = paths.get(parent, ()) + (name,)
        yield frames_only(paths[node]), cost


@pytest.mark.parametrize("seed", range(12))
def test_all_formats_agree(tmp_path, seed):
    source, view, samples = random_case(seed, tmp_path / "a.data")
    stacks = add_up(samples)
    timed = {stack: count * PERIOD_NS for stack, count in stacks.items()}
    own = add_up((stack[-1], count) for stack, count in samples)
    totals = add_up((name, count) for stack, count in samples for name in set(stack))
    whole = sum(own.values())
    paths = {name: export(name, source, *view) for name in viewing.FORMATS}

    lines = viewing.folded(source, *view)
    assert add_up((frames_only(line.split(";")), count) for line, count in lines.items()) == stacks
    assert viewing.folded(paths["folded"]) == viewing.folded(paths["json"]) == lines
    assert text("export", "--json", "-i", paths["json"]) == paths["json"].read_text()
    assert sum(sample[2] for sample in json.loads(paths["json"].read_text())["samples"]) == whole

    assert add_up(tree_stacks((row["id"], row["parentId"], row["name"], int(row["exclusive_nanos"]))
                              for row in viewing.read_tsv(paths["tsv"]))) == timed
    assert add_up(tree_stacks((row["id"], row["parent"], row["name"], row["self_ns"])
                              for row in rows("report", "--tree", "-i", source, *view))) == timed
    assert add_up(pair for profile in viewing.speedscope_stacks(paths["speedscope"]).values()
                  for pair in profile) == timed
    tracks = add_up((stack, weight)
                    for _, stack, _, weight in viewing.firefox_samples(paths["firefox"]))
    unit_ns = 1e6 if "tracing-ms" in paths["firefox"].read_text() else PERIOD_NS
    assert {stack: round(weight * unit_ns) for stack, weight in tracks.items()} == {
        tuple(name.removesuffix("_[k]") for name in stack): ns for stack, ns in timed.items()}
    assert add_up(sample[2:] for sample in ExportedPage(paths["html"]).samples) == timed

    assert viewing.pprof_top(paths["pprof"]) == {
        name: (own.get(name, 0), total) for name, total in totals.items()}
    stats = viewing.read_pstats(paths["pstats"]).stats
    # There a wait ends at its owner.
    owned = [(stack[:len(stack) - stack[::-1].index(owner(stack))], count)
             for stack, count in samples]
    assert {key[2]: entry[0] for key, entry in stats.items()} == add_up(
        (name, count) for stack, count in owned for name in set(stack))
    assert add_up((key[2], round(entry[2] * 1e9 / PERIOD_NS))
                  for key, entry in stats.items()) == add_up(
        (stack[-1], count) for stack, count in owned)
    for flag, wanted in ("--inclusive=no", own), ("--inclusive=yes", totals):
        costs = viewing.callgrind(paths["callgrind"], flag)
        assert costs["PROGRAM TOTALS"] == whole
        assert add_up((name[4:], cost) for name, cost in costs.items() if name[0] == "?") == wanted

    report = [(row["function"] + "_[k]" * (row["kind"] == "kernel"), row)
              for row in rows("report", "-i", source, *view)]
    assert add_up((name, row["self_ns"] / PERIOD_NS) for name, row in report) == add_up(
        (owner(stack), count) for stack, count in samples)
    assert add_up((name, row["samples"]) for name, row in report) == totals
    assert sum(row["samples"] for row in rows("threads", "-i", source, *view)) == whole
    assert viewing.svg_titles(paths["svg"].read_text())[0].startswith(f"all ({whole} samples")
    assert viewing.components(paths["dot"]) == len({row["group"] for _, row in report})
