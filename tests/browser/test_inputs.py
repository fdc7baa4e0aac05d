"""Hostile names, odd profiles and damaged files, and that the page asks for nothing."""

import json

from selenium.webdriver import Keys

import viewing
from checks import assert_table, fields, html
from recordings import Frame, Module, Recording

ATTACKS = ["</script><img src=x onerror=alert(1)>", "<!--<script>", '"><svg onload=alert(1)>',
           "&lt;b&gt;", "__proto__", "`${alert(1)}`\\", "<!-- profile -->", "日本語 🧵"]


def requests(page):
    events = [json.loads(entry["message"])["message"]
              for entry in page.driver.get_log("performance")]
    return {event["params"]["request"]["url"].partition("?")[0] for event in events
            if event["method"] == "Network.requestWillBeSent"}


def test_names_stay_text_and_nothing_is_fetched(page, tmp_path):
    recording = Recording()
    for tid, name in enumerate(ATTACKS, 101):
        thread = recording.thread(tid, name, process=ATTACKS[0])
        recording.add(thread, ["run", Frame(name, module=Module(name.replace("/", "")))],
                      200 - tid, time_us=5 * 10**6)
    recording.count(f"lost.{ATTACKS[0]}", 1)
    source = recording.save(tmp_path / "a.data")
    path = html(source, "--focus", ATTACKS[0], "--focus", "*")
    requests(page)
    page.open(path)
    assert page.lanes() == page.order()[:-1] == page.texts("#outlier-list code") == ATTACKS
    assert page.driver.title.startswith(ATTACKS[0]) and ATTACKS[0] in page.text("#facts")
    assert page.hover(page.on_lane(ATTACKS[0], 0.49))[2] == ATTACKS[0]
    assert page.hover(page.on_graph(2, 0.01))[0] == ATTACKS[0]
    page.click(page.on_graph(2, 0.01))
    page.click("#outlier-list button")
    assert page.text("#subject") == ATTACKS[0]
    assert page.texts("figcaption .name")[0] == f"{ATTACKS[0]} (101)"
    assert page.run("return document.querySelectorAll('img, svg, [onerror], [onload]').length") == 0
    assert requests(page) - {"data:,"} == {path.as_uri()}


def test_the_policy_would_stop_markup_and_requests(page, service):
    page.open(html(service))
    assert page.run("try { document.body.innerHTML = '<b>'; } catch (e) { return e.name; }"
                    ) == "TypeError"
    assert page.run("return fetch('data:,x').then(() => 'fetched', e => e.name)") == "TypeError"
    page.driver.get("about:blank")
    assert page.complaints()


def test_folded_text_has_counts_and_no_timeline(page, tmp_path):
    source = tmp_path / "a.folded"
    source.write_text("app (1);io (2);run;read_[k] 2.5\napp (1);app (1);main;run 6\n")
    page.open(html(source))
    assert page.table() == {"run": {"self": 6, "total": 8.5}, "main": {"self": 0, "total": 6},
                            "read_[k]": {"self": 2.5, "total": 2.5}}
    assert "no timeline" in page.text("#ruler") and page.texts("#quality li") == []
    page.drag(page.on_lane("io", 0.1), page.on_lane("io", 0.2))
    assert fields(page) == {"threads": "2"} and page.text("#amount") == "2.5 samples"


def test_a_reused_id_a_new_name_and_a_deep_stack(page, tmp_path):
    recording = Recording()
    recording.add(recording.thread(101, "first"), ["short"])
    recording.add(recording.thread(101, "young", start=2), ["early"])
    renamed = recording.thread(101, "second", start=2, seen=2)
    recording.add(renamed, ["down"] * 16383 + ["bottom"], 9)
    recording.add(0, ["stray"])
    source = recording.save(tmp_path / "a.data")
    page.open(html(source))
    assert page.lanes() == ["second", "[unknown thread]", "first"]
    assert_table(page, source)
    page.click_lane("second")
    assert fields(page) == {"threads": "101.2"}
    assert set(page.open(html(source), page.fragment).order()) == {"early", "down", "bottom"}
    page.scroll_to_end("#graph-a")
    assert page.hover(page.on_graph(16384, 0.5))[0] == "bottom"


def test_filters_and_groups_of_the_command_line(page, service):
    page.open(html(service, "--pid", 100, "--user-only", "--by", "process"))
    assert page.lanes()[:3] == ["app", "app", "flusher"]
    assert page.text("#facts code") == "--pid 100 --user-only"
    assert_table(page, service, "--pid", 100, "--user-only")


def test_an_empty_profile(page, tmp_path):
    page.open(html(Recording().save(tmp_path / "a.data")))
    page.press("t", Keys.DOWN, Keys.ENTER, "v", "g", Keys.DOWN, Keys.ENTER, "f", Keys.ENTER, "cio")
    assert page.text("#side-a .notice") == "No samples here."


def test_a_file_that_is_cut_short_says_so(page, service, tmp_path):
    path = tmp_path / "cut.html"
    path.write_text(viewing.text("export", "--html", "-i", service)[:-200])
    assert "damaged or cut short" in page.open(path).text("#status")


def test_the_header_says_when_the_samples_do_not_match_the_cpu_time(page, tmp_path):
    for samples, told in ((398, ""), (40, "differs from the kernel's CPU time of 2.00 s (-90%)")):
        recording = Recording()
        recording.add(recording.thread(101, "job", usage=(2 * 10**9, 0, 1, 0)), ["run"], samples)
        page.open(html(recording.save(tmp_path / f"{samples}.data")))
        assert told in page.text("header") and ("Warning" in page.text("header")) == bool(told)
