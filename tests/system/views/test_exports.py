"""Each export in the hands of its real reader."""

import csv
import json
import re
import tarfile
import xml.etree.ElementTree

import jsonschema
import pytest

import viewing
from pages import ExportedPage
from recordings import PERIOD_NS, Frame, Module, Recording, server
from runtimes import CACHE
from viewing import FORMATS, SVG, export, read_pstats, read_tsv, run, text

SPEEDSCOPE = "speedscope@1.25.0"
HOSTILE_NAMES = ['=cmd|" /C calc"!A0', "+1", "-2", "@x", " =1", '"=1', 'q"uote', "back\\slash\\",
                 "\\N\\l", "</title><script>", "&amp;", "]]>", "new\nline", "t\tab", "\x1b[2J",
                 "\x9b2J", "\u202eright", "\uffff", b"\xff\xe2\x82", "(1) x", "fn=x", "%s%n",
                 "../../up", "日本語", ""]
CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


@pytest.fixture
def source(tmp_path):
    return server(tmp_path)


@pytest.fixture
def hostile(tmp_path):
    recording = Recording(grouping="thread")
    for tid, name in enumerate(HOSTILE_NAMES, 101):
        recording.add(recording.thread(tid, name, pid=tid, process=name), ["main", name], 30)
    return recording.save(tmp_path / "hostile.data")


def test_pstats(source):
    path = export("pstats", source)
    stats = read_pstats(path)
    parse, serve = ("/usr/bin/app", 0, "parse"), ("/usr/bin/app", 0, "serve")
    seconds = PERIOD_NS / 1e9
    assert stats.stats[parse][:4] == pytest.approx((40, 40, 40 * seconds, 40 * seconds))
    assert stats.stats[parse][4][serve] == pytest.approx((40, 40, 25 * seconds, 40 * seconds))
    assert stats.stats[parse][4][parse][0] == 15
    stats.sort_stats("cumulative").print_stats().print_callers("parse").print_callees("serve")
    assert re.search(r"\(serve\) +-> +40 +0.126 +0.201 .*\(parse\)", stats.stream.getvalue())
    assert stats.add(str(path)).strip_dirs().total_tt == pytest.approx(200 * seconds)


def test_pstats_of_one_thread_and_of_each(source, tmp_path):
    alone = read_pstats(export("pstats", source, "--tid", "102")).stats
    assert {name for _, _, name in alone} == {"start_thread", "serve", "parse"}
    run("export", "--pstats", "--per-thread", "-i", source, "-o", f"{tmp_path}/each/")
    paths = sorted((tmp_path / "each").iterdir())
    assert [path.stem for path in paths] == [
        "app-100-app-100", "app-100-io-1-101", "app-100-io-2-102", "cron-200-cron-200"]
    assert read_pstats(paths[2]).stats == alone
    assert read_pstats(*paths).total_tt == pytest.approx(100 * PERIOD_NS / 1e9)


def test_pstats_keeps_two_builds_of_one_path(tmp_path):
    recording = Recording()
    for build_id in "aa", "bb":
        recording.add(recording.thread(101, "w"), [Frame("f", module=Module("/a", build_id))], 2)
    stats = read_pstats(export("pstats", recording.save(tmp_path / "a.data"))).stats
    assert stats["/a", 0, "f"][0] == 4


def test_dot_has_a_graph_for_each_thread(tmp_path):
    recording = Recording(grouping="thread")
    for tid in range(101, 109):
        thread = recording.thread(tid, "w")
        recording.add(thread, ["run", "shared"], 900)
        for caller in range(100):
            recording.add(thread, ["run", f"small{caller}", "common"])
    source = recording.save(tmp_path / "a.data")
    path = export("dot", source)
    nodes, edges = viewing.graphviz(path)
    assert viewing.components(path) == 8
    assert len(nodes) == 8 * 4 and nodes.count(("shared", "app", "self 90.0%, total 90.0%")) == 8
    assert edges.count(("run", "shared", "4.52 s")) == 8
    assert viewing.components(export("dot", source, "--by", "pool")) == 1
    unpruned = export("dot", source, "--tid", "101", "--min-percent", "0")
    assert len(viewing.graphviz(unpruned)[0]) == 104


def test_tsv(source):
    path = export("tsv", source, "--tid", "102,200")
    whole, half = 20 * PERIOD_NS, 10 * PERIOD_NS
    assert [line.split("\t") for line in path.read_text().splitlines()] == [row.split() for row in (
        "id name parentId totalNanos netNanos exclusive_nanos count",
        f"1 app 0 {whole} {whole} 0 20", f"2 start_thread 1 {whole} {whole} 0 20",
        f"3 serve 2 {whole} {whole} 0 20", f"4 parse 3 {whole} {whole} {whole} 20",
        f"5 cron 0 {half} {half} 0 10", f"6 main 5 {half} {half} 0 10",
        f"7 tick 6 {half} {half} {half} 10")]


def test_normalize_and_keep_empty(source):
    nodes = read_tsv(export("tsv", source, "--per-thread", "--normalize", "40", "--keep-empty"))
    counts = {node["name"]: float(node["count"]) for node in nodes}
    assert (counts["io-1 (101)"], counts["io-10 (103)"]) == (1.5, 0)
    assert sum(float(node["exclusive_nanos"]) for node in nodes) == 2.5 * PERIOD_NS
    document = json.loads(export("json", source, "--normalize", "40").read_text())
    assert sum(sample[2] for sample in document["samples"]) == 2.5
    assert document["usage"][1]["cpu_ns"] == 7_500_000


def test_pprof(source):
    path = export("pprof", source)
    assert viewing.pprof_top(path, "-tagfocus=tid=101")["parse"] == (20, 20)
    assert viewing.pprof_top(path, "-tagfocus=pid=200") == {"tick": (10, 10), "main": (0, 10)}
    assert viewing.pprof_top(path, "-tagfocus=thread=^io-")["serve"] == (0, 80)
    raw = viewing.pprof(path, "-raw")
    assert f"/usr/bin/app {'ab' * 20}" in raw and f"Period: {PERIOD_NS}" in raw


def test_pprof_names_the_profile_after_the_program(tmp_path):
    recording = Recording()
    recording.add(recording.thread(101, "a"),
                  [Frame("start_thread", module=Module("/usr/lib/libc.so.6")), "work"])
    path = export("pprof", recording.save(tmp_path / "a.data"))
    assert "File: app\n" in viewing.pprof(path, "-top")
    assert re.search(r"M=2 start_thread(.|\n)*\n2: \S+ /usr/lib/libc", viewing.pprof(path, "-raw"))


@pytest.fixture(scope="session")
def speedscope_schema():
    """From speedscope's package, which is fetched once into the user's cache."""
    folder = CACHE / "thprof"
    package = folder / f"{SPEEDSCOPE.replace('@', '-')}.tgz"
    if not package.exists():
        folder.mkdir(parents=True, exist_ok=True)
        viewing.tool("npm", "pack", "--silent", SPEEDSCOPE, cwd=folder)
    with tarfile.open(package) as archive:
        return json.load(archive.extractfile("package/dist/release/file-format-schema.json"))


def test_speedscope(tmp_path, hostile, speedscope_schema):
    recording = Recording()
    first, second = recording.thread(101, "a"), recording.thread(102, "b")
    for thread, name, time_us in (first, "late", 30), (second, "x", 5), (first, "early", 10):
        recording.add(thread, [Frame("main", address=time_us), name], time_us=time_us)
    path = export("speedscope", recording.save(tmp_path / "a.data"))
    assert viewing.speedscope_stacks(path) == {
        "app (100) / a (101)": [(("main", "early"), PERIOD_NS), (("main", "late"), PERIOD_NS)],
        "app (100) / b (102)": [(("main", "x"), PERIOD_NS)]}
    assert len(json.loads(path.read_text())["shared"]["frames"]) == 4
    for written in path, export("speedscope", hostile):
        jsonschema.validate(json.loads(written.read_text()), speedscope_schema)


def test_callgrind(source, tmp_path):
    path = export("callgrind", source, "--per-thread")
    totals = viewing.callgrind(path, "--inclusive=yes")
    assert (totals["PROGRAM TOTALS"], totals["???:parse"], totals["???:serve"]) == (100, 40, 80)
    assert totals["[group]:app (100) / io-1 (101)"] == 60
    run("export", "--callgrind", "--by", "pool", "-i", source, "-o", f"{tmp_path}/each/")
    assert viewing.callgrind(tmp_path / "each/app-io.callgrind")["PROGRAM TOTALS"] == 80


def test_svg_boxes_are_in_proportion_and_nested(source):
    boxes = {}
    for box in xml.etree.ElementTree.parse(export("svg", source)).iter(f"{SVG}g"):
        shape = box.find(f"{SVG}rect")
        boxes[box.find(f"{SVG}title").text] = [float(shape.get(key)) for key in ("x", "y", "width")]
    whole = boxes["all (100 samples, 503 ms, 100.0%)"]
    serve = boxes["serve (80 samples, 402 ms, 80.0%)"]
    write = boxes["write (40 samples, 201 ms, 40.0%)"]
    assert write[2] / whole[2] == pytest.approx(0.4, abs=0.001)
    assert write[1] < serve[1] and write[0] + write[2] == pytest.approx(serve[0] + serve[2])


@pytest.mark.parametrize("name, columns, label", [
    ("org.apache.catalina.core.StandardHostValve.invoke", 25, "\u2026StandardHostValve.invoke"),
    ("org.apache.catalina.core.StandardHostValve.invoke", 5, "invo\u2026"),
    ("java.util.ArrayList$Itr.next (ArrayList.java)", 20, "\u2026ArrayList$Itr.next"),
    ("github.com/acme/shop/orders.(*Server).Handle.func1", 24, "\u2026(*Server).Handle.func1"),
    ("std::vector<a::Order, b::Pool<a::Order> >::push_back", 25, "std::vector<\u2026>::push_back"),
    ("shop::orders::Order::operator<", 18, "\u2026Order::operator<"),
    ("Orders.run (shop/orders.py)", 22, "\u2026run (shop/orders.py)"),
    ("parse_the_record.isra.0", 12, "parse_the_r\u2026"),
    ("\u65e5" * 9, 8, "\u65e5" * 3 + "\u2026")])
def test_svg_labels_keep_their_useful_end(name, columns, label):
    width = 6 + 6.65 * (columns + 0.5)
    picture = xml.etree.ElementTree.fromstring(text(
        "export", "--svg", "-i", "-", input=f"{name} {width}\nz {1180 - width}\n".encode()))
    assert [box.findtext(f"{SVG}text") for box in picture.iter(f"{SVG}g")
            if box.findtext(f"{SVG}title").startswith(name)] == [label]


def test_fractions_keep_their_total_in_formats_of_whole_counts(tmp_path):
    source = tmp_path / "a.folded"
    source.write_text("".join(f"main;f{i} 0.25\n" for i in range(40)))
    assert viewing.pprof_top(export("pprof", source))["main"] == (0, 10)
    assert "rounded" in run("export", "--callgrind", "-i", source).stderr


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_holds_nothing_that_was_filtered_out(source, name):
    path = export(name, source, "--tid", "101")
    data = viewing.pprof(path, "-raw").encode() if name == "pprof" else path.read_bytes()
    data = ExportedPage(path).part("profile-tables") if name == "html" else data
    assert b"serve" in data and b"tick" not in data and b"cron" not in data


def test_exports_without_samples_are_still_valid(tmp_path):
    source = Recording().save(tmp_path / "a.data")
    paths = {name: export(name, source) for name in FORMATS}
    assert read_tsv(paths["tsv"]) == [] and read_pstats(paths["pstats"]).total_tt == 0
    assert viewing.graphviz(paths["dot"]) == ([], []) and viewing.pprof_top(paths["pprof"]) == {}
    assert viewing.speedscope_stacks(paths["speedscope"]) == viewing.folded(paths["json"]) == {}
    assert len(viewing.svg_titles(paths["svg"].read_text())) == 1


def test_the_deepest_stack_passes_every_format(tmp_path):
    source = tmp_path / "deep.folded"
    source.write_text(";".join(["a", "b"] * 8192) + " 2\n")
    paths = {name: export(name, source) for name in FORMATS}
    assert text("export", "--folded", "-i", paths["json"]) == source.read_text()
    assert read_pstats(paths["pstats"]).stats["~", 0, "a"][0] == 2
    assert len(viewing.rows("report", "--tree", "-i", source)) == 16384


@pytest.mark.parametrize("command", [
    *(f"export --{name}" for name in FORMATS if name not in ("pstats", "pprof", "html")),
    "threads", "threads --json", "threads --by pool", "report", "report --json", "report --tree"])
def test_hostile_names_control_no_terminal(hostile, command):
    output = text(*command.split(), "-i", hostile)
    assert "日本語" in output and not CONTROL.search(output)


def test_hostile_names_stay_text(hostile, tmp_path):
    count = len(HOSTILE_NAMES)
    plain = {'q"uote', "back\\slash\\", "\\N\\l", "</title><script>", "&amp;", "]]>", "(1) x",
             "fn=x", "%s%n", "new line"}

    names = [node["name"] for node in read_tsv(export("tsv", hostile))]
    assert len(names) == 4 * count and plain < set(names)
    assert not [name for name in names if name.lstrip().startswith(tuple('=+-@"'))]

    nodes, _ = viewing.graphviz(export("dot", hostile))
    assert len(nodes) == 3 * count and plain < {node[0] for node in nodes}

    picture = export("svg", hostile).read_text()
    assert plain < {title.rsplit(" (", 1)[0] for title in viewing.svg_titles(picture)}
    assert picture.count("<script") == 1

    tables = ExportedPage(export("html", hostile)).tables
    assert plain < {code["name"] for code in tables["functions"]}

    assert plain < set(viewing.pprof_top(export("pprof", hostile)))
    assert plain < {name for _, _, name in read_pstats(export("pstats", hostile)).stats}
    assert {f"???:{name}" for name in plain} < set(viewing.callgrind(export("callgrind", hostile)))

    run("export", "--pstats", "--by", "name", "-i", hostile, "-o", f"{tmp_path}/each/")
    assert len(list((tmp_path / "each").glob("[a-zA-Z0-9]*.pstats"))) == count


def test_a_spreadsheet_shows_the_names_and_runs_none(tmp_path):
    names = ["=1+2", "+1+2", "-1+2", "@sum(1,2)", '"=1+2"', "plain"]
    source = tmp_path / "a.folded"
    source.write_text(";".join(names) + " 1\n")
    sheet = viewing.tool("ssconvert", "-T", "Gnumeric_stf:stf_csv", export("tsv", source), "fd://1",
                         env={"HOME": tmp_path, "LC_ALL": "C.UTF-8", "GSETTINGS_BACKEND": "memory"})
    assert [row["name"] for row in csv.DictReader(sheet.splitlines())] == names


def test_json_keeps_the_bytes_of_every_name(hostile):
    path = export("json", hostile)
    threads = json.loads(path.read_text())["threads"]
    assert [bytes.fromhex(thread["name_hex"]) if "name_hex" in thread else thread["name"]
            for thread in threads] == HOSTILE_NAMES
    assert text("export", "--json", "-i", path) == path.read_text()
