"""How long a large flame graph takes to open, zoom and search in headless Chromium, beside that of
flamegraph.pl for the same stacks: the million samples of bench_export.py.

The time that passes runs until the next frame has been painted. Beside it stands the CPU time of
the page's thread, which other load on the machine changes far less.
"""

import pathlib
import statistics
import tempfile
import time

from bench_export import make_recording
from bench_html import busy_ms, start_browser, timed_page, viewing

RUNS, MAX_OPEN_MS = 5, 2000
PAINTED = "return new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
WIDE_BOX = """
const wide = [...document.querySelectorAll('g > title + rect')].find(
    e => e.width.baseVal.value > 100 && e.width.baseVal.value < 600);
wide.dispatchEvent(new MouseEvent('click', {bubbles: true}))"""
OUR_SEARCH = """
const field = document.getElementById('search');
field.value = '7';
field.dispatchEvent(new Event('input'))"""


def take_steps(page, path: pathlib.Path, search: str) -> dict[str, tuple[float, float]]:
    page.driver.get("about:blank")
    times = {}
    for name, step in (("open", lambda: page.driver.get(path.as_uri())),
                       ("search", lambda: page.run(search)), ("zoom", lambda: page.run(WIDE_BOX))):
        start, busy = time.perf_counter(), 0 if name == "open" else busy_ms(page)
        step()
        page.run(PAINTED)
        times[name] = 1000 * (time.perf_counter() - start), busy_ms(page) - busy
    return times


def measure(page, name: str, path: pathlib.Path, search: str, count: int) -> float:
    runs = [take_steps(page, path, search) for _ in range(count)]
    medians = {step: [statistics.median(run[step][i] for run in runs) for i in (0, 1)]
               for step in runs[0]}
    print(f"{name:14}{path.stat().st_size / 1e6:5.1f} MB" + "".join(
        f"  {step} {passed:5.0f} ms (CPU {busy:4.0f})" for step, (passed, busy) in medians.items()),
        flush=True)
    return medians["open"][0]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, start_browser() as driver:
        source, theirs = pathlib.Path(folder, "a.data"), pathlib.Path(folder, "theirs.svg")
        source.write_bytes(make_recording())
        folded = viewing.export("folded", source)
        theirs.write_text(viewing.tool("perl", viewing.FLAMEGRAPH, folded))
        page = timed_page(driver)
        opened = measure(page, "thprofctl", viewing.export("svg", folded), OUR_SEARCH, RUNS)
        measure(page, "flamegraph.pl", theirs, "search('7')", 1)
    print(f"\nTarget: open in under {MAX_OPEN_MS} ms: "
          f"{'met' if opened < MAX_OPEN_MS else 'not met'}")


if __name__ == "__main__":
    main()
