"""Functions of one name in scripts of one name are told apart by their folders."""

import pytest

from recordings import Frame, Recording
from viewing import folded, rows


def site(path, counts):
    recording = Recording()
    thread = recording.thread(100, "app")
    for file, count in counts.items():
        recording.add(thread, [Frame("index", "python", None, file=file, line=2)], count)
    return recording.save(path)


@pytest.mark.parametrize("paths, shown", [
    (["/srv/shop/views.py", "/srv/blog/views.py"], ["shop/views.py", "blog/views.py"]),
    (["/srv/shop/views.py", "/srv/workshop/views.py", "/srv/urls.py"],
     ["shop/views.py", "workshop/views.py", "urls.py"]),
    (["/a/api/views.py", "/b/api/views.py"], ["a/api/views.py", "b/api/views.py"]),
    (["views.py", "blog/views.py"], ["views.py", "views.py"]),
    (["/a/lib/django/admin/views.py", "/b/lib/django/admin/views.py"], ["views.py", "views.py"])])
def test_a_label_has_the_folders_that_it_needs(tmp_path, paths, shown):
    source = site(tmp_path / "a.data", dict.fromkeys(paths, 1))
    assert {line.split(";")[-1] for line in folded(source)} == {f"index ({end})" for end in shown}
    assert sum(folded(source, "--focus", "index (views.py)").values()) == sum(
        path.endswith("views.py") for path in paths)


def test_diff_matches_them_across_deployments(tmp_path):
    before = site(tmp_path / "a.data", {"/v1/shop/views.py": 9})
    after = site(tmp_path / "b.data", {"/v2/shop/views.py": 1, "/v2/blog/views.py": 9})
    assert {(row["file"], row["before_samples"], row["after_samples"])
            for row in rows("diff", before, after)} == {("/v2/shop/views.py", 9, 1),
                                                        ("/v2/blog/views.py", 0, 9)}
