"""The size of libLLVM's unwind table, and what building it takes beside readelf -wF.

With an argument, of that file. readelf prints to /dev/null. Times are CPU times, in turns.
"""

import json
import pathlib
import subprocess
import sys

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from footprint import MB, final_cpu_ns  # noqa: E402
from measure import ratios, spread, take_turns, verdict  # noqa: E402
from profiling import BUILD, run  # noqa: E402

TURNS = 7


def main(path: object) -> None:
    def build(what: str) -> dict:
        if what != "readelf":
            return json.loads(run(BUILD / "tests/tools/build_table", what, path).stdout)
        return {"cpu_ns": final_cpu_ns(subprocess.Popen(["readelf", "-wF", path],
                                                        stdout=subprocess.DEVNULL))}

    runs = take_turns(["table", "binary", "readelf"], TURNS, build)
    ms = {what: [each["cpu_ns"] / 1e6 for each in runs[what]] for what in runs}
    rows, size = runs["table"][0]["rows"], runs["table"][0]["bytes"]
    print(f"{path}: {rows} rows, {size / MB:.1f} MB, {size / rows:.2f} bytes a row; "
          f"{verdict([size / rows], 6)}\nreadelf -wF: {spread(ms['readelf'], '.0f')} ms")
    for what, title in ("table", "the table"), ("binary", "the table and all symbols"):
        times = ratios(ms[what], ms["readelf"])
        kept = size + runs[what][0]["symbol_bytes"]
        peaks = [each["peak_bytes"] / kept for each in runs[what]]
        print(f"{title}: {kept / MB:.1f} MB, in {spread(ms[what], '.0f')} ms\n"
              f"  over readelf's time: {spread(times, '.3f')}; {verdict(times, 0.2)}\n"
              f"  peak memory over that size: {spread(peaks)}; {verdict(peaks, 3)}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else
         max(pathlib.Path("/usr/lib").glob("*/libLLVM-*.so")))
