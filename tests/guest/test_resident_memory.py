"""record --memory where it needs fault events: on Linux 6.1, and for pages of hugetlbfs."""

import collections

import pytest

WAYS = ["small_pages", "huge_pages", "hugetlb_pages", "file_pages", "populated"]


def test_each_way_weighs_what_resident_memory_grew_by(served):
    truth, folded = served.run(f"""
        set_sysctl vm.nr_hugepages 2
        thprofctl record --memory -- growth {" ".join(f"{way} 4" for way in WAYS)}
        echo ==
        thprofctl export --folded
    """).split("==\n")
    grown = dict(map(str.split, truth.splitlines()))
    sampled = collections.Counter()
    for stack, size in (line.rsplit(" ", 1) for line in folded.splitlines()):
        sampled.update(dict.fromkeys([*stack.split(";"), "all"], int(size)))

    for way in [*WAYS, "all"]:
        assert int(grown[way]) >= 4 << 20
        assert sampled[way] == pytest.approx(int(grown[way]), rel=0.1), way
