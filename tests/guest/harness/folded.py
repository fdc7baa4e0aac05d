"""Reads the output of "thprofctl export --folded"."""

import re


def samples(folded: str, pattern: str = "") -> int:
    """The number of samples whose stack, with its process and thread, matches a pattern."""
    lines = (line.rpartition(" ") for line in folded.splitlines())
    return sum(int(count) for stack, _, count in lines if re.search(pattern, stack))


def share(folded: str, pattern: str) -> float:
    """The same as a part of all samples, of which there must be some."""
    return samples(folded, pattern) / samples(folded)


def assert_spin_is_whole(folded: str) -> None:
    """Checks a profile of programs/spin.c against the call chain in its source."""
    assert share(folded, r";_start;([^;]+;){2}main;spin_outer;spin_inner") >= 0.9, folded
    assert samples(folded, r"\[truncated\]") == 0, folded
