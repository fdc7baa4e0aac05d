"""How long the page of "export --html" takes to open and to redraw, in headless Chromium.

The profiles have a million samples over 1,000 threads in 4 pools, and the 20,000 call paths of
bench_export.py. The time that passes is the browser's own figure: from the start of the navigation,
or from the input event, until the frame with the result has been painted. Beside it stands the CPU
time of the page's thread for the whole gesture, which other load on the machine changes far less.
The panel of causes follows a little later, and so counts only towards the CPU time.

Then comes a week of the history: the store of bench_history.py, which takes a quarter of an hour to
be thinned. Arguments choose among "cpu", "wall" and "week".
"""

import itertools
import pathlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable

from bench_export import PATHS_PER_POOL, POOLS, SAMPLES, call_paths
from bench_history import DAYS, await_size, start_on_week

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "browser"))
import viewing  # noqa: E402
from browsing import Page, start_browser  # noqa: E402
from profiling import THPROFCTL  # noqa: E402
from recordings import PERIOD_NS, REASONS, START_NS, Frame, Recording, zigzag  # noqa: E402

THREADS, SECONDS, RUNS = 1000, 80, 5
MAX_OPEN_MS, MAX_REDRAW_MS = 2000, 200

# A timer that a frame's callback sets runs once that frame is painted.
STOPWATCH = """
const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
window.delays = [];
const time = start => delays.push(painted().then(() => performance.now() - start));
new MutationObserver((_, observer) => {
    if (document.getElementById('page')?.hidden === false) {
        observer.disconnect();
        time(0);
    }
}).observe(document, {attributes: true, subtree: true});
for (const type of ['click', 'keydown', 'input', 'pointermove'])
    addEventListener(type, event => {
        if (type !== 'pointermove' || event.buttons)
            time(event.timeStamp);
    }, true);
"""


def make_recording(wall: bool) -> bytes:
    """In the wall recording three samples of four are waits, and no two are equally long."""
    chance = random.Random(1)
    recording = Recording(seconds=SECONDS)
    recording.wall = wall
    tail = list(itertools.accumulate(1 / (rank + 1) for rank in range(PATHS_PER_POOL)))
    blocked = Frame("[blocked]", "marker", None)
    for pool in range(POOLS):
        paths = call_paths(chance, pool)
        chance.shuffle(paths)
        stacks = [(recording.stack(path), wall and recording.stack([*path, blocked]))
                  for path in paths]
        for number in range(THREADS // POOLS):
            thread = recording.thread(1000 * (pool + 1) + number, f"{'abcd'[pool]}-{number}")
            ends = sorted(chance.sample(range(1, SECONDS * 10**6), SAMPLES // THREADS))
            for start, end, (running, waiting) in zip(
                    [0, *ends], ends, chance.choices(stacks, cum_weights=tail, k=len(ends))):
                waits = wall and chance.random() < 0.75
                count, rest = divmod((end - start) * 1000, PERIOD_NS) if wall else (1, 0)
                recording.samples.append((
                    START_NS // 1000 + end, thread, waiting if waits else running, count,
                    zigzag(rest), 2 * waits, waits and chance.randrange(len(REASONS)),
                    waits and chance.randint(1, thread)))
    recording.samples.sort()
    return recording.encode()


def timed_page(driver) -> Page:
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
    driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    page = Page(driver)
    page.resize(1400, 900)
    return page


def slowest_ms(page: Page) -> float:
    """Of the redraws since the last call."""
    return max(page.run("return Promise.all(delays.splice(0))"))


def busy_ms(page: Page) -> float:
    """The CPU time of the page's thread so far."""
    metrics = page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def recording_steps(page: Page, path: pathlib.Path) -> dict:
    """Most steps keep all threads and nearly all of the time, which is the most work."""
    return {
        "open": lambda: page.open(path),
        "drag over a range": lambda: page.drag(*(page.on_lane("a-*", x) for x in (0.02, 0.98))),
        "zoom the timeline": lambda: page.click("#zoom-time"),
        "invert": lambda: page.click("#invert"),
        "search": lambda: page.press("/", "7"),
        "zoom to a box": lambda: page.click(page.on_graph(1, 0.005)),
        "unfold 250 threads": lambda: page.click_lane("a-*", part=".fold"),
        "select them": lambda: page.click_lane("a-*"),
        "compare with the rest": lambda: page.click("#compare"),
        "select one thread": lambda: page.click_lane("a-1"),
        "start again": lambda: page.press("0"),
    }


def history_steps(page: Page, path: pathlib.Path) -> dict:
    return {
        "open": lambda: page.open(path),
        "drag over a range": lambda: page.drag(
            *(page.at(".row canvas", across=x) for x in (0.02, 0.98))),
        "select a service": lambda: page.click(".row .name"),
        "zoom to incidents": lambda: page.click(".incident"),
        "start again": lambda: page.press("0"),
    }


def take_steps(page: Page, steps: dict) -> dict[str, tuple[float, float]]:
    times = {}
    for name, step in steps.items():
        before, busy = page.fragment, busy_ms(page)
        step()
        painted_ms = slowest_ms(page)
        page.wait_until(lambda: not page.texts("[aria-busy]"))
        times[name] = painted_ms, busy_ms(page) - busy
        assert name == "open" or page.fragment != before, f"{name} did nothing"
    assert page.figures("#amount")[1] >= SAMPLES and not page.complaints()
    return times


def measure(page: Page, title: str, export: Callable[[], pathlib.Path], steps: Callable) -> bool:
    start = time.perf_counter()
    path = export()
    print(f"\n{title}: exported in {time.perf_counter() - start:.2f} s, "
          f"{path.stat().st_size / 1e6:.1f} MB\n{'':24}{'median':>10}{'slowest':>10}{'CPU':>10}")
    runs = [take_steps(page, steps(page, path)) for _ in range(RUNS)]
    all_met = True
    for name in runs[0]:
        times, busy = zip(*(run[name] for run in runs))
        met = statistics.median(times) < (MAX_OPEN_MS if name == "open" else MAX_REDRAW_MS)
        all_met &= met
        print(f"{name:24}{statistics.median(times):7.0f} ms{max(times):7.0f} ms"
              f"{statistics.median(busy):7.0f} ms{'' if met else '  misses the target'}",
              flush=True)
    return all_met


def measure_recording(page: Page, folder: pathlib.Path, name: str) -> bool:
    source = folder / f"{name}.data"
    source.write_bytes(make_recording(wall=name == "wall"))
    return measure(page, name, lambda: viewing.export("html", source), recording_steps)


def measure_week(page: Page, folder: pathlib.Path) -> bool:
    def export(*view: str) -> pathlib.Path:
        subprocess.run([THPROFCTL, "export", "--html", "--socket", daemon.socket, "--since",
                        f"{DAYS + 1}d", *view, "-o", folder / "week.html"], check=True)
        return folder / "week.html"

    daemon = start_on_week(folder)
    try:
        await_size(daemon)
        return all([measure(page, "week", export, history_steps),
                    measure(page, "week with waits", lambda: export("--wall"), history_steps)])
    finally:
        daemon.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, start_browser() as driver:
        page, folder = timed_page(driver), pathlib.Path(temporary)
        met = all([measure_week(page, folder) if name == "week"
                   else measure_recording(page, folder, name)
                   for name in sys.argv[1:] or ("cpu", "wall", "week")])
    print(f"\nTarget: open in under {MAX_OPEN_MS} ms, redraw in under {MAX_REDRAW_MS} ms: "
          f"{'met' if met else 'not met'}")


if __name__ == "__main__":
    main()
