"""What -i takes, and how it refuses the rest."""

import json
import resource
import struct
import subprocess

import pytest

from recordings import MAGIC, Recording, chunk, server
from viewing import (ENVIRONMENT, ROOT, SANITIZED, THPROFCTL, export, folded, refusal, rows, run,
                     text)

CLEAN = "main;grüße 𝛑;leaf 3\nmain;work 12\n{main};[unknown] 1\n"

SAVED_FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "joined files": b"".join(line.encode("utf-8-sig") for line in CLEAN.splitlines(True)),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "blank lines": ("\n \n" + CLEAN.replace("\n", "\n\t\n\n")).encode(),
    "blanks": CLEAN.replace("\n", " \t\n  ").replace(";", " ; ").encode(),
    "tab before the count": CLEAN.replace(" 12", "\t12").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "repeats and fractions": (CLEAN.replace(" 12", " 1.5") + "main;work  1.05e1\n").encode(),
    "brace first": "".join(reversed(CLEAN.splitlines(True))).encode(),
    "comment": ("# interval: 100\n" + CLEAN).encode(),
}


def convert(data, *arguments):
    return text("export", "--folded", "-i", "-", *arguments, input=data)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_folded_text_as_it_is_saved(form):
    assert convert(SAVED_FORMS[form]) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_and_line_ends_across_reads(tmp_path, encoding):
    source = tmp_path / "long.folded"
    source.write_bytes(("𝛑;b 1\r\n" * 150_000).encode(encoding))
    assert folded(source) == {"𝛑;b": 150_000}
    source.write_bytes(("𝛑;bb 1\r\n" * 150_000 + "bad").encode(encoding))
    assert "line 150001 " in refusal("threads", "-i", source)


def test_fractions_and_zeros():
    assert convert(b"a 0.25\nb 0\nc 1e-7\n") == "a 0.25\nc 0.0000001\n"
    assert convert(b"a 0.25\nb 0\n", "--keep-empty") == "a 0.25\nb 0\n"


@pytest.mark.parametrize("line", ["a;b", "12", "a -1", "a 1,5", "a nan", "a inf", "a 0x10",
                                  "a 1e999", "a 1e19", "a 1.2.3", "a\0b 1", "a;b;5"])
def test_a_malformed_line_is_reported_by_its_number(line):
    assert "line 3 " in refusal("report", "-i", "-", input=f"ok 1\n\n{line}\nok 2\n".encode())


def test_what_is_skipped_or_doubtful_is_told():
    assert "comments" in run("report", "-i", "-", input=b"# a 1\nb 1\n").stderr
    assert "two numbers" in run("report", "-i", "-", input=b"a 1 2\nb 3 4\n").stderr
    assert run("report", "-i", "-", input=b"worker 1 2\nb 4\n").stderr == ""


def test_times_of_folded_text_are_not_invented():
    assert rows("report", "-i", "-", input=b"a 4\n")[0]["self_ns"] is None
    assert rows("report", "-i", "-", "--period", "10ms", input=b"a 4\n")[0]["self_ns"] == 40e6
    assert "--period" in run("export", "--tsv", "-i", "-", input=b"a 4\n").stderr
    assert "centuries" in refusal("export", "--tsv", "-i", "-", input=b"a 1e15\n")
    assert convert(b"a 1e15\n", "--period", "1ns", "--unit", "ns") == f"a {10**15}\n"


def test_per_thread_lines_give_their_threads_back(tmp_path):
    source = export("folded", server(tmp_path), "--per-thread")
    assert [(row["tid"], row["name"], row["samples"], row["cpu_ns"])
            for row in rows("threads", "-i", source, "--thread", "io-*")] == [
        (101, "io-1", 60, None), (102, "io-2", 20, None)]


@pytest.mark.parametrize("data, message", [
    (b"", "is empty"), (b'{"version": 9, "profiles": []}', "export --json"),
    (b"<xml>\n", "folded text such as"), (bytes(99), "NUL byte"),
    ("a 1\n".encode("utf-16")[:-1], "UTF-16"), (MAGIC + struct.pack("<I", 3), "upgrade thprof"),
    (MAGIC + struct.pack("<I", 1) + chunk(b"no zstd"), "damaged"),
    (b'{"format": "thprof", "version": 3, "samples": 0}', "upgrade thprof"),
    (b"a;" * 16385 + b" 1", "limit of 16384 frames"), (b"a" * 65537 + b" 1", "limit of 64 KiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_wrong_input(data, message):
    assert message in refusal("export", "--folded", "-i", "-", input=data)


def test_a_folder_is_refused(tmp_path):
    assert "Is a directory" in refusal("report", "-i", tmp_path)


@pytest.mark.parametrize("opening", ["", '{"format": "thprof", "host": "'])
def test_endless_input_is_refused_under_a_memory_cap(opening):
    def cap():
        # ASan reserves terabytes of addresses.
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))

    with subprocess.Popen(["sh", "-c", r'printf %s "$1"; tr "\0" a </dev/zero', "sh", opening],
                          stdout=subprocess.PIPE) as source:
        result = subprocess.run([THPROFCTL, "report", "-i", "-"], stdin=source.stdout, timeout=60,
                                capture_output=True, preexec_fn=cap, env=ENVIRONMENT)
    assert result.returncode == 1 and b"longer than the limit" in result.stderr


def test_a_small_file_that_stands_for_a_vast_tree():
    recording = Recording()
    stack = recording.stack(["f"] * 16000)
    recording.samples = [(1, recording.thread(tid, "w"), stack, 1) for tid in range(1, 2001)]
    data = recording.encode()
    pruned = run("export", "--folded", "--per-thread", "-i", "-", input=data)
    lines = pruned.stdout.decode().splitlines()

    assert "(100.0% of all) have [pruned]" in pruned.stderr
    assert len(lines) == 2000 and all(line.endswith(";f;f;[pruned];f 1") for line in lines)
    assert "have [pruned]" in run("report", "-i", "-", input=pruned.stdout).stderr
    assert convert(data, "--by", "pool") == "app;w;" + "f;" * 15999 + "f 2000\n"
    for view in ["threads"], ["report", "--per-thread"]:
        result = run(*view, "--json", "-i", "-", input=data)
        assert [row["samples"] for row in json.loads(result.stdout)] == [1] * 2000
        assert "pruned" not in result.stderr


def test_a_recording_that_stops_early_or_is_damaged():
    recording = Recording()
    recording.add(recording.thread(101, "w"), ["f"], 3)
    whole = recording.encode(complete=False)
    result = run("export", "--folded", "-i", "-", input=whole + whole[12:40])
    assert result.stdout == b"app;f 3\n" and "stops early" in result.stderr
    assert "checksum" in refusal("report", "-i", "-", input=whole[:-1] + b"\xff")


@pytest.fixture
def document(tmp_path):
    return json.loads(export("json", server(tmp_path)).read_text())


def test_json_after_other_tools(tmp_path, document):
    expected = text("threads", "-i", server(tmp_path))
    document["added_later"] = [{"a": [1]}]
    document["start_ns"] = float(document["start_ns"])
    for data in (json.dumps(document, sort_keys=True, indent=2).encode("utf-16"),
                 json.dumps(dict(reversed(document.items())), separators=(",", ":")).encode()):
        assert text("threads", "-i", "-", input=data) == expected


@pytest.mark.parametrize("table, row, message", [
    ("samples", [0, 99, 1, 1, 1], "stack of samples[6]"), ("samples", [0, 0, -1], '"count"'),
    ("samples", [0, 0], '"count"'), ("samples", {}, '"samples"'),
    ("samples", [0.5, 0, 1], '"thread"'),
    ("stacks", [10, 0], "parent of stacks[10]"), ("frames", {"function": 99}, "function of frames"),
    ("threads", {"tid": "1"}, '"tid"'), ("functions", {"name_hex": "f"}, '"name_hex"'),
])
def test_malformed_json_rows(document, table, row, message):
    document[table].append(row)
    assert message in refusal("report", "-i", "-", input=json.dumps(document).encode())


def test_json_that_is_cut_or_goes_on(document):
    data = json.dumps(document, indent=1).encode()
    assert "stops early" in refusal("report", "-i", "-", input=data[:-1])
    assert "goes on after" in refusal("report", "-i", "-", input=data + data)
    line = data[:data.index(b'"io-1"')].count(b"\n") + 1
    assert f"line {line} " in refusal("report", "-i", "-", input=data.replace(b'"io-1"', b"io"))


def test_the_example_in_the_documentation():
    example = (ROOT / "docs/json.md").read_text().split("```json")[1].split("```")[0]
    assert convert(example.encode()) == "app (812);worker (815);main;parse 1\n"


def test_a_blank_frame_is_a_frame_wherever_it_stands():
    data = b"a;b 1\na;b; 2\na;b;\t 4\n; 8\np (1);t (2) 16\n p (1) ; t (2) ; 32\n"
    assert text("export", "--folded", "-i", "-", input=data).splitlines() == [
        "[unnamed];[unnamed] 8", "a;b 1",
        "a;b;[unnamed] 6", "p (1);t (2) 16", "p (1);t (2);[unnamed] 32"]
