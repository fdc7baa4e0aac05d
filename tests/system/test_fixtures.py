"""A recording of each released version opens, whole, with the figures that it had then."""

from profiling import ROOT, Profile, ctl

FIXTURES = ROOT / "tests" / "fixtures"


def test_version_1():
    """Of: TURNS=1000000 thprofctl record --per-thread --wall --count handle -- calls 20 60"""
    path = FIXTURES / "recording-v1.data"
    result = ctl("export", "--folded", "--unit", "ns", "-i", path)
    calls = [row["calls"] for row in Profile(path).table("report") if row["function"] == "handle"]

    assert (result.stdout, result.stderr) == ((FIXTURES / "recording-v1.folded").read_text(), "")
    assert sorted(filter(None, calls)) == [20, 60]
