"""--container and --by unit, on cgroups with the names that the engines give theirs."""

import collections
import contextlib
import json
import pathlib
import secrets

import pytest

from conftest import Daemons
from profiling import THPROFCTL, ctl, run, wait_until, workload
from pushing import Segment, by_service, connect_fixture, serve  # noqa: F401
from stored import KEEPING, table
from views.recordings import THREAD, record, varints

ID = "4f797c539e6c" + "0123456789abc" * 4
UID = "7e44ee88-1e65-4a16-8cdf-9a90c819180e"
POD = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
USER = "/user.slice/user-1000.slice/user@1000.service/user.slice"

UNITS = {
    f"/system.slice/docker-{ID}.scope": "docker-4f797c539e6c",
    f"/docker/{ID}": "docker-4f797c539e6c",
    f"{USER}/docker-{ID}.scope": "docker-4f797c539e6c",
    f"/system.slice/docker-{ID}.scope/system.slice/nginx.service": "docker-4f797c539e6c",
    f"/kubepods.slice/kubepods-burstable.slice/{POD}/cri-containerd-{ID}.scope":
        "containerd-4f797c539e6c",
    f"/system.slice/containerd.service/{POD}:cri-containerd:{ID}": "containerd-4f797c539e6c",
    f"/docker/{'a' * 64}/kubelet.slice/{POD}/cri-containerd-{ID}.scope": "containerd-4f797c539e6c",
    f"/kubepods/burstable/pod{UID}/{ID}": "container-4f797c539e6c",
    f"/kubepods.slice/{POD}/crio-{ID}.scope/container": "crio-4f797c539e6c",
    f"/kubepods/pod{UID}/crio-{ID}": "crio-4f797c539e6c",
    f"/machine.slice/libpod-{ID}.scope/container": "podman-4f797c539e6c",
    f"{USER}/libpod-{ID}.scope": "podman-4f797c539e6c",
    f"/libpod_parent/{'b' * 64}/libpod-{ID}": "podman-4f797c539e6c",
    f"/system.slice/web.service/libpod-payload-{ID}": "podman-4f797c539e6c",
    # None of these is a container.
    f"/machine.slice/libpod-conmon-{ID}.scope": f"libpod-conmon-{ID}.scope",
    f"/kubepods.slice/{POD}/crio-conmon-{ID}.scope": f"crio-conmon-{ID}.scope",
    f"/libpod_parent/{'b' * 64}/conmon": None,
    f"/system.slice/var-lib-docker-containers-{ID}-shm.mount": None,
    "/system.slice/docker.service": "docker.service",
    "/": None,
}


def made_up(tmp_path, cgroups):
    segment = Segment()
    for number, cgroup in enumerate(cgroups):
        segment.run(f"p{number}", cgroup=cgroup)
    return segment.save(tmp_path / "made.data")


def units_in(path, *flags, command=(THPROFCTL,)):
    rows = json.loads(run(*command, "threads", "--json", "--by", "unit", "-i", path, *flags).stdout)
    return {row["unit"]: row["samples"] for row in rows}


def test_each_layout_has_its_unit(tmp_path):
    path = made_up(tmp_path, UNITS)
    assert units_in(path) == collections.Counter(unit or "[no unit]" for unit in UNITS.values())
    for spelling in (ID, "4F797", f"containerd://{ID}", " 4f79\n", "docker-4f797c539e6c",
                     "containerd-4f79", "container-4f797c539e6c"):
        assert sum(units_in(path, "--container", spelling).values()) == 14
    assert units_in(path, "--container", "aaaa") == {"containerd-4f797c539e6c": 1}


def test_a_pod_is_named_by_the_kubelets_files(tmp_path):
    logs = tmp_path / "log"
    (logs / "pods" / f"shop_web-5d9c7-x2x_{UID}").mkdir(parents=True)
    (logs / "containers").mkdir()
    (logs / "containers" / f"web-5d9c7-x2x_shop_php-fpm-{ID}.log").symlink_to("gone")
    path = made_up(tmp_path, [f"/kubepods.slice/{POD}/cri-containerd-{ID}.scope",
                              f"/kubepods.slice/{POD}/crio-{'c' * 64}.scope",
                              f"/kubepods/pod{UID}/{'d' * 64}", f"/kubepods/pod1234/{'e' * 64}"])
    on_the_node = ("unshare", "-m", "sh", "-c", 'mount --bind "$0" /var/log && exec "$@"', logs,
                   THPROFCTL)

    assert set(units_in(path, command=on_the_node)) == {
        "shop/web-5d9c7-x2x/php-fpm", "shop/web-5d9c7-x2x/" + "c" * 12,
        "shop/web-5d9c7-x2x/" + "d" * 12, "container-" + "e" * 12}
    for unit in units_in(path, command=on_the_node):
        assert units_in(path, "--container", unit, command=on_the_node) == {unit: 1}
    (logs / "containers" / f"web-5d9c7-x2x_shop_php-fpm-{'a' * 64}.log").touch()
    assert "has been restarted" in run(*on_the_node, "threads", "--container",
                                       "shop/web-5d9c7-x2x/php-fpm", status=2).stderr


def test_every_view_groups_by_unit(tmp_path):
    path = made_up(tmp_path, [f"/docker/{ID}", "/system.slice/cron.service"])
    for view in (["report"], ["export", "--folded"], ["export", "--svg"],
                 ["export", "--speedscope"], ["top", "--span", 0], ["threads"]):
        shown = ctl(*view, "--by", "unit", "-i", path).stdout
        assert "docker-4f797c539e6c" in shown and "cron.service" in shown, view
    (tmp_path / "copy.json").write_text(ctl("export", "--json", "--by", "unit", "-i", path).stdout)
    assert units_in(tmp_path / "copy.json") == units_in(path)
    assert "needs cgroups" in ctl("report", "--by", "unit", "-i", "-", input=b"main 1\n",
                                  status=1).stderr


def test_push_has_a_service_for_each_container(connect):
    pusher, server = connect(Segment()
                             .run("java", cgroup=f"/system.slice/docker-{ID}.scope", count=2)
                             .run("sh", cgroup=f"/docker/{ID}/system.slice/cron.service")
                             .run("java", cgroup=f"/machine.slice/libpod-{'a' * 64}.scope")
                             .run("conmon", cgroup=f"/machine.slice/libpod-conmon-{ID}.scope"))
    pusher.once()
    assert by_service(server) == {"docker-4f797c539e6c": 3, "podman-" + "a" * 12: 1, "conmon": 1}


def test_an_incident_names_its_container(start_daemon, tmp_path):
    cgroup = f"/system.slice/docker-{ID}.scope/system.slice/web.service"
    segment = Segment().run("java", cgroup=cgroup)
    oom, usage_time, incident = 3, 14, 18
    segment.records += [record(usage_time, varints(segment.start_ns + ns)) for ns in (0, 10**10)]
    segment.records.append(record(incident, varints(
        oom, segment.start_ns + 10**9, 0, len(segment.ids[THREAD]), segment.stack(["main"]),
        segment._string(cgroup), 0, 0, 0, 0)))
    daemon = serve(start_daemon, tmp_path / "d", segment)
    found, = table(daemon, "incidents", "--container", ID[:4])

    assert (found["process"], found["unit"]) == ("java", "docker-4f797c539e6c")
    assert "--container 4f797c539e6c" in found["command"] and "--unit-name" not in found["command"]
    assert table(daemon, "incidents", "--container", "0") == []


@pytest.mark.parametrize("value", ["web", "4f79,4f80", ID + "0", "docker://", "docker-",
                                   "no/such/pod"])
def test_what_is_no_id_is_refused(value):
    assert "hexadecimal id" in ctl("record", "--container", value, status=2).stderr


def mounted(kind, option):
    for line in pathlib.Path("/proc/mounts").read_text().splitlines():
        _, path, found, options = line.split()[:4]
        if found == kind and option in options.split(","):
            return pathlib.Path(path)
    return None


@contextlib.contextmanager
def running_in(processes, root, *cgroups):
    """Starts a process in each of these new cgroups, once the test asks for them."""
    made, started = [], []

    def start():
        for cgroup in cgroups:
            started.append(processes.start_ready(
                "sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', root / cgroup,
                workload("titles"), "alternate", "x"))
        return started

    try:
        for cgroup in cgroups:
            for folder in [*reversed((root / cgroup).parents), root / cgroup]:
                if not folder.exists():
                    folder.mkdir()
                    made.append(folder)
        yield start
    finally:
        processes.close()
        for folder in reversed(made):
            wait_until(lambda: run("rmdir", folder, status=None).returncode == 0, "it is empty")


@pytest.fixture(scope="module")
def keeping():
    with Daemons() as daemons:
        yield daemons.start(*KEEPING, "--history-waits", "off")


def test_a_container_is_recorded_and_found_in_the_history(daemon, keeping, processes):
    """The cgroups of a machine are shared, so the ids are random."""
    common = secrets.token_hex(8)
    one, other = common + "1" * 48, common + "2" * 48
    top = f"thprof-{common}.slice"
    with running_in(processes, mounted("cgroup2", "rw"), f"{top}/libpod-{one}.scope/container",
                    f"{top}/libpod-conmon-{one}.scope", f"{top}/docker-{other}.scope") as start:
        recording = keeping.start_recording("--container", one[:20])
        everything = keeping.start_recording("--name", "titles")
        inside = start()[0]
        rows = recording.stop().table("threads")
        units = units_in(everything.stop().path)
        places = json.loads(daemon.ctl("stack", "--json", "--container", one).stdout)
        ambiguous = keeping.ctl("stack", "--container", common, status=1).stderr

    assert [(row["pid"], row["unit"]) for row in rows] == [(inside.pid, f"podman-{one[:12]}")]
    assert set(units) == {f"podman-{one[:12]}", f"docker-{other[:12]}",
                          f"libpod-conmon-{one}.scope"}
    assert [place["pid"] for place in places] == [inside.pid]
    assert f"ambiguous: the ids {common}" in ambiguous
    assert "no running container" in keeping.ctl("stack", "--container", one, status=1).stderr

    assert {row["pid"] for row in table(keeping, "threads", "--container", one)} == {inside.pid}
    for prefix, message in ((common, "is ambiguous"), (common + "3", "has no container")):
        path = keeping.new_path()
        said = keeping.ctl("record", "--since", "1h", "--container", prefix, "-o", path, status=1)
        assert message in said.stderr and not path.exists()


def hierarchies():
    """Version 1 counts only for a process in the root of version 2, and few hosts still have it."""
    in_root = "0::/\n" in pathlib.Path("/proc/self/cgroup").read_text()
    return [("cgroup2", "rw"), *[("cgroup", "pids")] * bool(in_root and mounted("cgroup", "pids"))]


@pytest.mark.parametrize("kind, option", hierarchies())
def test_a_container_is_found_in_each_hierarchy(keeping, processes, kind, option):
    root, number = mounted(kind, option), secrets.token_hex(32)
    with running_in(processes, root, f"docker-{number}.scope/below") as start:
        recording = keeping.start_recording("--container", number[:12])
        inside, = start()
        rows = recording.stop().table("threads")

    assert [(row["pid"], row["unit"]) for row in rows] == [(inside.pid, f"docker-{number[:12]}")]
    assert {row["pid"] for row in table(keeping, "threads", "--container", number)} == {inside.pid}
