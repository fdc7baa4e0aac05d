"""What thprofctl's own tables say, in the shape of what the page shows."""

import collections
import functools
import urllib.parse

import pytest

import viewing


@functools.lru_cache
def html(source, *view):
    path = source.with_name(f"{source.stem}-{html.cache_info().misses}.html")
    viewing.run("export", "--html", "-i", source, "-o", path, *view)
    return path


def label(row):
    if row["kind"] == "python":
        return f"{row['function']} ({row['file'].rpartition('/')[2]})"
    return row["function"] + {"kernel": "_[k]", "inlined": "_[i]"}.get(row["kind"], "")


def report(source, *view):
    """From each function to its own time and its total, over all groups."""
    functions = collections.defaultdict(collections.Counter)
    for row in viewing.rows("report", "-i", source, *view):
        if row["total_ns"]:
            functions[label(row)].update(self=row["self_ns"], total=row["total_ns"])
    return functions


def summary(source, *view):
    return viewing.rows("report", "--summary", "-i", source, *view)


def assert_table(page, source, *view):
    """The table, and the amount above it, are those of "report" with these options."""
    expected = report(source, *view)
    shown = {name: row for name, row in page.table().items() if row["total"]}
    assert expected and shown.keys() == expected.keys()
    for name, row in shown.items():
        assert (row["self"], row["total"]) == pytest.approx(
            (expected[name]["self"], expected[name]["total"]), abs=1), name
    assert page.figures("#amount")[0] == pytest.approx(summary(source, *view)["total_ns"], abs=1)


def fields(page):
    return dict(urllib.parse.parse_qsl(page.fragment))


def span(page, field="range"):
    return tuple(map(float, fields(page)[field].split(",")))


def hue(color):
    """A word for a colour, as a person would choose it."""
    red, green, blue, alpha = color
    if not alpha or max(red, green, blue) - min(red, green, blue) < 25:
        return "grey" if alpha else "none"
    if red > green and blue > green:
        return "magenta"
    if red > max(green, blue):
        return "red" if green - blue < 20 else "orange"
    return "green" if green > blue else "blue"
