"""Real servers under a light load, each with an idle pool and, if asked, a planted cause.

A plant starts its programs, and returns what "record" is to take as its target.
"""

import getpass
import os
import pathlib
import shutil
import socket
import subprocess
import sys

from profiling import BUILD, run, wait_until

HERE = pathlib.Path(__file__).parent
QUIET = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def answers(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def repeat(processes, client, statements):
    """Has an SQL client run the statements over and over."""
    source = processes.start("yes", statements)
    return processes.start(*client, stdin=source.stdout, **QUIET)


def start_postgresql(folder, processes):
    """Returns the command of its client."""
    # A copy of what "make servers" has unpacked, since the cache may be closed to other users.
    shutil.copytree(BUILD / "tests/servers/usr", folder / "usr", symlinks=True)
    programs, = folder.glob("usr/lib/postgresql/*/bin")
    run(*AS_NOBODY, programs / "initdb", "--no-sync", "-U", "test", folder / "data", cwd=folder)
    processes.start(*AS_NOBODY, programs / "postgres", "-D", folder / "data", "-k", folder,
                    "-c", "listen_addresses=", "-F", cwd=folder, **QUIET)
    psql = [programs / "psql", "-qAt", "-h", folder, "-U", "test", "postgres"]
    create = "create table t as select generate_series(1, 9) id, 0 n"
    wait_until(lambda: run(*psql, "-c", create, status=None).returncode == 0, "PostgreSQL is up")
    return psql


def postgresql(folder, processes, planted):
    """A transaction keeps a row locked for 0.4 s, which three others update."""
    psql = start_postgresql(folder, processes)
    for _ in range(8):
        processes.start(*psql)
    for row in (1, 1, 1) if planted else (2, 3, 4):
        repeat(processes, psql, f"update t set n = n + 1 where id = {row};\n\\! sleep 0.05")
    if planted:
        repeat(processes, psql,
               "begin; update t set n = 0 where id = 1; select pg_sleep(0.4); commit;")
    return ["--name", "postgres"]


def mariadb(folder, processes, planted):
    """The same in InnoDB, where the transaction computes while it has the row."""
    (folder / "data").mkdir()
    server = processes.start(
        "mariadbd", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data",
        f"--socket={folder}/socket", "--skip-networking", "--skip-grant-tables",
        "--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0", **QUIET)
    client = ["mariadb", "--no-defaults", "-S", folder / "socket", "--unbuffered"]
    create = ("create database d; create table d.t (id int primary key, n int);"
              "insert into d.t values (1, 0), (2, 0), (3, 0), (4, 0)")
    wait_until(lambda: run(*client, "-e", create, status=None).returncode == 0, "MariaDB is up")
    for _ in range(8):
        processes.start(*client)
    for row in (1, 1, 1) if planted else (2, 3, 4):
        repeat(processes, client, f"update d.t set n = n + 1 where id = {row};\nsystem sleep 0.05")
    if planted:
        repeat(processes, client, "begin; update d.t set n = 0 where id = 1;"
               "do benchmark(1000000, md5('row')); commit;")
    return ["--pid", server.pid]


def clients(processes, *arguments):
    return processes.start_ready(sys.executable, HERE / "clients.py", *arguments)


def memcached(folder, processes, planted):
    """Appending to a large value copies it under the key's lock, which three readers need."""
    server = processes.start("memcached", "-u", getpass.getuser(), "-s", folder / "socket",
                             "-t", 8, "-m", 512, "-I", "64m", **QUIET)
    wait_until(lambda: answers(folder / "socket"), "memcached is up")
    clients(processes, "memcached", folder / "socket", int(planted))
    return ["--pid", server.pid]


def gunicorn(folder, processes, planted):
    """One route holds the GIL for long stretches, while three clients ask for a light one."""
    shutil.copy(HERE / "shop.py", folder)
    processes.start("/usr/bin/gunicorn", "--threads", 12, "--bind", f"unix:{folder}/socket",
                    "shop:application", cwd=folder, **QUIET)
    wait_until(lambda: answers(folder / "socket"), "gunicorn is up")
    clients(processes, "http", folder / "socket", int(planted))
    return ["--name", "gunicorn"]


def pipeline(folder, processes, planted):
    """The third of four stages compresses. Without it, a slow source sets the pace."""
    source = "base64 /dev/urandom" if planted else "while sleep 0.05; do seq 1000; done"
    processes.start("sh", "-c", f"{source} | tr a-m n-z | {'xz' if planted else 'cat'} | cksum",
                    **QUIET)
    for _ in range(4):
        processes.start("cat")
    return ["--all"]


def neighbour(folder, processes, planted):
    """gzip shares the only CPU of a memcached that has been given a low priority."""
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    server = processes.start(*pinned, "chrt", "--idle", 0, "memcached", "-u", getpass.getuser(),
                             "-s", folder / "socket", "-t", 8, **QUIET)
    wait_until(lambda: answers(folder / "socket"), "memcached is up")
    clients(processes, "memcached", folder / "socket", 0)
    if planted:
        with open("/dev/urandom", "rb") as noise:
            processes.start(*pinned, "nice", "-n", -20, "gzip", stdin=noise, **QUIET)
    return ["--pid", server.pid]
