"""The unit that pushes, with a server on the guest's loopback."""

import ast
import re
import subprocess
import zlib

# It appends each request to a file, as a line of Python.
SERVER = r"""
import socket
listener = socket.create_server(("127.0.0.1", 4040))
with open("requests", "w", buffering=1) as log:
    while True:
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            head = [line.decode().strip() for line in iter(stream.readline, b"\r\n")]
            headers = dict(line.split(": ") for line in head[1:])
            body = stream.read(int(headers["Content-Length"]))
            print({"line": head[0], **headers, "body": body}, file=log)
            connection.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
"""


def first_profile(body):
    """The first gzip stream of a request, unpacked. The system tests check what is around it."""
    return zlib.decompressobj(wbits=31).decompress(body[body.index(b"\x1f\x8b\x08\x00"):])


def test_the_unit_delivers_without_privilege(served, tmp_path):
    status, request = served.run(f"""
        test ! -e /etc/systemd/system/multi-user.target.wants/thprof-push.service
        python3 -S -c '{SERVER}' &
        defer 'systemctl stop thprof-push; rm -rf /etc/thprof/push.* /var/lib/{{,*/}}thprof-push'
        mkdir -p /etc/thprof
        printf '%s\\n' 'url = http://127.0.0.1:4040' 'tenant = t' 'since = 30s' 'interval = 1s' \\
            > /etc/thprof/push.conf
        (umask 077; echo token > /etc/thprof/push.credentials)

        systemctl start thprof-push
        has_come() {{ read -r request < requests; }}
        wait_until has_come
        test -s /var/lib/thprof-push/push-cursor.json
        cat /proc/$(< /sys/fs/cgroup/system.slice/thprof-push.service/cgroup.procs)/status
        echo ==
        echo "$request"
    """).split("==\n", 1)
    status = dict(re.findall(r"^(\w+):\s+(\S+)", status, re.M))
    request = ast.literal_eval(request)
    (tmp_path / "body").write_bytes(first_profile(request["body"]))
    read = subprocess.check_output(
        ["go", "tool", "pprof", "-raw", "-symbolize=none", tmp_path / "body"], text=True)

    assert status["Uid"] != "0" and int(status["CapBnd"], 16) == 0 and status["Seccomp"] == "2"
    assert request["line"].startswith("POST /push.v1.PusherService/Push ") and "pool:[" in read
    assert (request["Authorization"], request["X-Scope-OrgID"]) == ("Bearer token", "t")
