"""The last release's programs beside this tree's, and what "the same figures" means."""

import collections
import json
import os
import pathlib
from unittest import mock

import profiling

RELEASED = pathlib.Path(os.environ["THPROF_RELEASED"])
# The release shows a later reason for a wait as "other".
RELEASED_REASONS = {None, *"lock sleep poll disk pipe socket child stopped gil other".split()}


def released_client():
    """While this is entered, the system tests' helpers run the released thprofctl."""
    return mock.patch.object(profiling, "THPROFCTL", RELEASED / "thprofctl")


def released_daemon():
    return mock.patch.object(profiling, "THPROFD", RELEASED / "thprofd")


def rows(*arguments):
    """Of thprofctl: the rows of a JSON table, or the lines of other text."""
    text = profiling.ctl(*arguments).stdout
    if "--json" not in arguments:
        return [{"line": line} for line in text.splitlines()]
    return [row if row.get("wait_reason") in RELEASED_REASONS else row | {"wait_reason": "other"}
            for row in json.loads(text)]


def assert_same_figures(*source, exact=True):
    """Rows may have gained members, and may come in another order."""
    for view in [("export", "--folded", "--by", "thread"),
                 ("export", "--folded", "--by", "thread", "--unit", "ns"),
                 ("threads", "--json"), ("report", "--json")]:
        with released_client():
            # In a later recording it lists those that only held a CPU, with no figures.
            old = [row for row in rows(*view, *source)
                   if row.get("samples") != 0 or row.get("cpu_ns", 0) is not None or exact]
        assert old, f"{view} shows nothing"
        was, now = (collections.Counter(json.dumps({name: row[name] for name in old[0]})
                                        for row in table) for table in (old, rows(*view, *source)))
        assert was == now, "\n".join([" ".join(view), "was:", *(was - now), "is:", *(now - was)])


def assert_same_wakers(*source):
    """The release has one row for a thread and its waker, whatever the reasons."""
    def blocked_ns():
        sums = collections.Counter()
        for row in rows("wakers", "--json", *source):
            sums[row["tid"], row["waker"]] += row["blocked_ns"]
        return sums

    with released_client():
        was = blocked_ns()
    assert was and was == blocked_ns(), (was, blocked_ns())
