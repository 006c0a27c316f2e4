"""Runs `record` in the background, and reaches into its QEMU through the monitor."""

import json
import socket
import subprocess
from contextlib import contextmanager

from harness import BARETRACE, TIME_LIMIT

SOCKET = "monitor.sock"


@contextmanager
def recording(*command, flags=()):
    """Gives the process once the program has printed its first line."""
    words = [BARETRACE, "record", "--qemu-arg=-qmp", f"--qemu-arg=unix:{SOCKET},server=on,wait=off",
             "--timeout", TIME_LIMIT, *flags, "--", *command]
    with subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


def monitor(command):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIME_LIMIT)
        connection.connect(SOCKET)
        lines = connection.makefile()
        for request in ({"execute": "qmp_capabilities"},
                        {"execute": "human-monitor-command",
                         "arguments": {"command-line": command}}):
            connection.sendall(json.dumps(request).encode())
            reply = next(reply for reply in map(json.loads, lines)
                         if "return" in reply or "error" in reply)
        return reply["return"]
