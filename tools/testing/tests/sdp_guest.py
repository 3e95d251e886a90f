# SPDX-License-Identifier: GPL-2.0
"""What test_sdp.py's scenarios share. They run in a guest: python3 MODULE.py SCENARIO [WORD...]"""
import contextlib
import errno
import faulthandler
import os
import random
import resource
import socket
import sys
import threading
import time
from pathlib import Path

SDP, SDP6 = 27, 28
KIB, MIB = 1 << 10, 1 << 20
NOBODY = 65534


def noise(count, seed=0):
    return random.Random(seed).randbytes(count)


def until(condition):
    while not (result := condition()):
        time.sleep(0.01)
    return result


def counter(name):
    lines = Path("/proc/thread-self/net/sdpstats").read_text().splitlines()
    return int(dict(map(str.split, lines))[name])


def table():
    header, *rows = map(str.split, Path("/proc/thread-self/net/sdp").read_text().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def row(sock):
    inode = str(os.fstat(sock.fileno()).st_ino)
    return next(each for each in table() if each["inode"] == inode)


@contextlib.contextmanager
def parameter(name, value):
    path = Path("/sys/module/ib_sdp/parameters") / name
    before = path.read_text()
    path.write_text(str(value))
    try:
        yield
    finally:
        path.write_text(before)


def patient_writers():
    """No loan is cancelled, however slow the guest."""
    return parameter("zcopy_wait_ms", 600_000)


@contextlib.contextmanager
def unprivileged(memlock):
    limits = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (memlock, limits[1]))
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        resource.setrlimit(resource.RLIMIT_MEMLOCK, limits)


def error_of(call, *arguments):
    """The name of the errno with which the call fails."""
    try:
        result = call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    raise AssertionError(f"{call} returned {result!r:.100}")


class Stream(socket.socket):
    """Python knows no address format for SDP's families, so it is told that they are IP's."""

    def __init__(self, family=socket.AF_INET):
        sdp = socket.socket(SDP if family == socket.AF_INET else SDP6)
        super().__init__(family, socket.SOCK_STREAM, 0, sdp.detach())


def stream_for(address):
    return Stream(socket.AF_INET6 if ":" in address else socket.AF_INET)


def listener(address="0.0.0.0", port=0):
    sock = stream_for(address)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind((address, port))
    sock.listen(128)
    return sock


def connect(address, port):
    sock = stream_for(address)
    sock.connect(socket.getaddrinfo(address, port)[0][4] if "%" in address else (address, port))
    return sock


def pair(address="127.0.0.1"):
    with listener(address) as server:
        return connect(address, server.getsockname()[1]), server.accept()[0]


def read(sock, count, size=MIB):
    data = bytearray()
    while len(data) < count and (piece := sock.recv(min(size, count - len(data)))):
        data += piece
    return data


class Background(threading.Thread):
    """A call that goes on while its caller does something else."""

    def __init__(self, call, *arguments):
        super().__init__(daemon=True)
        self._call, self._outcome = lambda: call(*arguments), None
        self.start()

    def run(self):
        try:
            self._outcome = self._call()
        except OSError as error:
            self._outcome = errno.errorcode[error.errno]

    def result(self):
        """What the call returned, or the name of its errno."""
        self.join()
        return self._outcome


def main(scenarios):
    faulthandler.dump_traceback_later(int(os.environ.get("PATIENCE", 100)), exit=True)
    scenarios[sys.argv[1]](*sys.argv[2:])
