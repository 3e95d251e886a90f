# SPDX-License-Identifier: GPL-2.0
"""Scenarios with ib_sdp at both ends, in one guest or in two."""
import contextlib
import ctypes
import fcntl
import mmap
import os
import random
import resource
import select
import socket
import struct
import subprocess
from pathlib import Path

from sdp_guest import (KIB, MIB, Background, Stream, connect, counter, error_of, listener, main,
                       noise, pair, parameter, patient_writers, read, row, table, unprivileged,
                       until)

PORT = 5027


def shell(command):
    subprocess.run(command, shell=True, check=True)


def copy_through(left, right, data, size):
    writer = Background(left.sendall, data)
    assert read(right, len(data), size) == data
    assert writer.result() is None


def zero_copy():
    data = memoryview(noise(3 * MIB))[1:]
    left, right = pair()
    with patient_writers():
        copy_through(left, right, data, MIB)
        sent, received = row(left), row(right)
        assert sent["tx_bytes"] == received["rx_bytes"] == str(len(data))
        assert int(sent["tx_zcopy"]) == int(received["rx_zcopy"]) > 0.99 * len(data)
        copy_through(left, right, data, 50_001)
        copy_through(left, right, data[:300 * KIB], 3000)

        # Both write before either reads.
        left, right = pair()
        writers = [Background(end.sendall, data[:100 * KIB]) for end in (left, right)]
        assert read(left, 100 * KIB) == read(right, 100 * KIB) == data[:100 * KIB]
        assert [writer.result() for writer in writers] == [None, None]
    assert "VmPin:\t       0 kB" in Path("/proc/self/status").read_text()


def fill(sock, other, data):
    """Writes until the other end's buffers and its own are full. Returns how much that took."""
    sent = 0
    while select.select([], [sock], [], 0)[1] or int(row(other)["rx_queue"]) < 140 * KIB:
        if select.select([], [sock], [], 0.01)[1]:
            sent += sock.send(data[sent:], socket.MSG_DONTWAIT)
    return sent


def slow_reader():
    data = memoryview(noise(2 * MIB))
    left, right = pair()
    sent = {left: fill(left, right, data), right: fill(right, left, data)}
    for end in left, right:
        assert 128 * KIB <= sent[end] <= 512 * KIB
        assert int(row(end)["memory"]) <= 512 * KIB
    for end, other in (left, right), (right, left):
        writer = Background(end.sendall, data[sent[end]:])
        assert read(other, len(data), 7000) == data
        assert writer.result() is None
    until(lambda: all(int(row(end)["memory"]) == 192 * KIB for end in (left, right)))


def late_reader():
    """A closed socket that stops waiting for its peer's close costs that peer nothing."""
    left, right = pair()
    left.setsockopt(socket.IPPROTO_TCP, socket.TCP_LINGER2, 1)
    left.send(b"last words")
    left.close()
    until(lambda: not table())
    assert right.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
    assert read(right, 100) == b"last words"
    assert error_of(right.send, b"x") == "EPIPE"


def refused(address):
    assert error_of(connect, address, PORT) == "ECONNREFUSED"


def accounting():
    """Receive buffers are allocated by kernel threads, but the program pays."""
    os.unshare(os.CLONE_NEWNS)
    shell("mount --make-rprivate / && mount -t cgroup2 none /mnt && mkdir /mnt/sdp && "
          "echo +memory >/mnt/cgroup.subtree_control")
    Path("/mnt/sdp/cgroup.procs").write_text("0")
    try:
        ends = [pair() for _ in range(5)]
        assert int(Path("/mnt/sdp/memory.current").read_text()) > 2 * len(ends) * 192 * KIB
    finally:
        Path("/mnt/cgroup.procs").write_text("0")
        os.rmdir("/mnt/sdp")


def free_memory():
    """With the pages that each processor keeps at hand, which MemFree leaves out."""
    lines = [line.split() for line in Path("/proc/zoneinfo").read_text().splitlines()]
    return 4 * KIB * sum(int(words[-1]) for words in lines
                         if words[:2] == ["pages", "free"] or words[:1] == ["count:"])


def many(connections):
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    shell("echo 3 >/proc/sys/vm/drop_caches")
    with listener() as server:
        before = free_memory()
        pairs = [(connect("127.0.0.1", server.getsockname()[1]), server.accept()[0])
                 for _ in range(int(connections))]
    for number, ends in enumerate(pairs):
        for end in ends:
            end.send(b"%d" % number)
    for number, ends in enumerate(pairs):
        assert [end.recv(10) for end in ends] == [b"%d" % number] * 2
    until(lambda: sum(each["state"] == "ESTABLISHED" and int(each["memory"]) == 192 * KIB
                      for each in table()) == 2 * len(pairs))
    each = (before - free_memory()) // (2 * len(pairs))
    print(f"{each // KIB} KiB for each end")
    assert each <= 256 * KIB
    for ends in pairs:
        for end in ends:
            end.close()
    until(lambda: not table())


def ports():
    with unprivileged(memlock=0):
        assert error_of(listener, "0.0.0.0", 1023) == "EACCES"
        assert error_of(listener, "::", 80) == "EACCES"
        listener("0.0.0.0", 1024).close()
    with listener("0.0.0.0", 1023), socket.create_server(("0.0.0.0", 1023)):
        assert error_of(listener, "127.0.0.1", 1023) == "EADDRINUSE"
    assert error_of(connect, "198.51.100.2", PORT) == "ENETUNREACH"
    assert error_of(connect, "192.0.2.2", PORT) == "ECONNREFUSED"

    # One listener serves both versions of IP.
    with listener("::", PORT) as server:
        for address, seen in ("::1", "::1"), ("198.51.100.1", "::ffff:198.51.100.1"):
            client = connect(address, PORT)
            assert server.accept()[1][:2] == (seen, client.getsockname()[1])
        # A bind that is refused ties the socket to no interface.
        assert error_of(server.bind, ("fe80::1", 0, 0, socket.if_nametoindex("ib0")))
        assert server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTOIFINDEX) == 0


def namespaces():
    home = os.open("/proc/self/ns/net", os.O_RDONLY)
    with listener("0.0.0.0", PORT) as outer:
        os.unshare(os.CLONE_NEWNET)
        shell("ip link set lo up")
        assert table() == []
        assert error_of(connect, "127.0.0.1", PORT) == "ECONNREFUSED"
        assert error_of(connect, "192.0.2.1", PORT) == "ENETUNREACH"
        inner = listener("0.0.0.0", PORT)
        inside = connect("127.0.0.1", PORT)
        shell("echo 80 >/proc/sys/net/ipv4/ip_unprivileged_port_start")
        with unprivileged(memlock=0):
            listener("0.0.0.0", 80).close()
        assert counter("passive_opens") == 1

        os.setns(home, os.CLONE_NEWNET)
        outside = connect("127.0.0.1", PORT)
        for client, server in (inside, inner), (outside, outer):
            assert server.accept()[1] == client.getsockname()
            assert not select.select([server], [], [], 0)[0]


def serve(address="::"):
    """Echoes what one caller sends."""
    with listener(address, PORT) as server:
        sock, _ = server.accept()
    buffer = memoryview(bytearray(MIB))
    with patient_writers():
        while size := sock.recv_into(buffer):
            sock.sendall(buffer[:size])


def converse(address):
    data = noise(200 * KIB)
    with connect(address, PORT) as sock, patient_writers():
        copy_through(sock, sock, b"ping", 4)
        copy_through(sock, sock, data, MIB)
        assert int(row(sock)["tx_zcopy"]) > 190 * KIB

        before = counter("probes")
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        until(lambda: counter("probes") > before)
        copy_through(sock, sock, b"pong", 4)
        sock.shutdown(socket.SHUT_WR)
        assert sock.recv(1) == b""


def write_for_ever(sock, data):
    while True:
        sock.sendall(data)


def read_for_ever(sock, data):
    """Ends with an error, or fails: each byte must be the right one."""
    twice, at = data * 2, 0
    while True:
        piece = sock.recv(len(data))
        assert piece and piece == twice[at:at + len(piece)]
        at = (at + len(piece)) % len(data)


def endure(role, address):
    """Keeps connections idle, stalled, copying and lending. Prints the errors that end them."""
    with parameter("probe_interval", 1):
        if role == "client":
            ends = [[connect(address, PORT) for _ in range(4)]]
        elif role == "server":
            with listener(address, PORT) as server:
                ends = [[server.accept()[0] for _ in range(4)]]
        else:
            ends = list(zip(*[pair(address) for _ in range(4)]))
        small, large = noise(20_000), noise(300 * KIB)
        jobs = []
        if role != "server":
            idle, stalled, copying, lending = ends[0]
            jobs += [Background(idle.recv, 1), Background(write_for_ever, stalled, small),
                     Background(write_for_ever, copying, small),
                     Background(write_for_ever, lending, large)]
        if role != "client":
            idle, stalled, copying, lending = ends[-1]
            jobs += [Background(idle.recv, 1), Background(read_for_ever, copying, small),
                     Background(read_for_ever, lending, large)]
        until(lambda: all(int(row(end)["rx_bytes"]) + int(row(end)["tx_bytes"]) > 500 * KIB
                          for end in (copying, lending)))
        Path("/run/sdp-busy").touch()
        print(*[job.result() for job in jobs])
        Path("/run/sdp-busy").unlink()


def meddle(ends, dice):
    """One thread's random calls. Any may fail, but no byte may be wrong."""
    for _ in range(6):
        sock, size = dice.choice(ends), dice.choice([1, 5000, 100 * KIB, 400 * KIB])
        flags = dice.choice([0, 0, 0, socket.MSG_DONTWAIT, socket.MSG_PEEK, socket.MSG_OOB])
        with contextlib.suppress(OSError):
            if dice.randrange(2):
                sock.send(b"x" * size, flags)
            else:
                assert not sock.recv(size, flags).strip(b"x")
    return "done"


def churn(rounds):
    """Connections end, in each way, while other threads are in their calls."""
    unspecified = struct.pack("H14x", socket.AF_UNSPEC)
    for seed in range(int(rounds)):
        dice, ends = random.Random(seed), pair()
        with parameter("zcopy_wait_ms", dice.choice([1, 1000])):
            threads = [Background(meddle, ends, random.Random(f"{seed} {n}")) for n in range(5)]
            threads[0].join(dice.random() / 2)
            for sock in ends:
                if dice.randrange(2):
                    ctypes.CDLL(None).connect(sock.fileno(), unspecified, len(unspecified))
                else:
                    with contextlib.suppress(OSError):
                        sock.shutdown(socket.SHUT_RDWR)
            assert [thread.result() for thread in threads] == ["done"] * len(threads)


def with_failure(nth, call, *arguments):
    """Makes the call with the Nth allocation of its thread failing."""
    with open("/proc/thread-self/fail-nth", "wb", buffering=0) as knob:
        knob.write(b"%d" % nth)
        try:
            return call(*arguments)
        finally:
            knob.write(b"0")


def starved():
    """When memory for zero copy or for a buffer is refused, the stream is whole all the same."""
    data = noise(100 * KIB)
    for knob, value in ("verbose", "0"), ("ignore-gfp-wait", "N"):
        Path("/sys/kernel/debug/failslab", knob).write_text(value)
    with patient_writers():
        for nth in range(1, 20):
            left, right = pair()
            writer = Background(with_failure, nth, left.sendall, data)
            assert read(right, len(data)) == data and writer.result() is None
            writer = Background(right.sendall, data)
            assert with_failure(nth, read, left, len(data)) == data and writer.result() is None
    assert counter("pins_refused") > 0


def hoard():
    """Keeps all connections, and never asks whether their peers are alive."""
    with parameter("probe_interval", 0), listener("0.0.0.0", PORT) as server:
        kept = []
        while True:
            kept.append(server.accept()[0])


def call_and_stay(address):
    """With more connections than the CM repeats a request."""
    socks = [connect(address, PORT) for _ in range(20)]
    Path("/run/sdp-waiting").touch()
    assert [error_of(sock.recv, 1) for sock in socks] == ["ENETRESET"] * len(socks)
    Path("/run/sdp-waiting").unlink()


def call_and_leave(address):
    connect(address, PORT).close()


def outlive_the_card():
    """Bytes that have arrived stay readable, and a listener takes up the card that comes back."""
    with listener() as server:
        port = server.getsockname()[1]
        left, right = connect("127.0.0.1", port), server.accept()[0]
        left.send(b"kept")
        select.select([right], [], [])
        Path("/run/sdp-waiting").touch()
        until(lambda: not Path("/run/sdp-waiting").exists())
        assert right.recv(10) == b"kept"
        assert error_of(right.recv, 10) in ("ENETRESET", "ECONNRESET")
        until(lambda: not Stream().connect_ex(("127.0.0.1", port)))
        server.accept()


SYS_USERFAULTFD, UFFDIO_API, UFFDIO_REGISTER = 323, 0xc018aa3f, 0xc020aa00


def wait_for_pages():
    """Four calls wait for pages that do not come until the card has gone: two copy, two pin."""
    faults = ctypes.CDLL(None).syscall(SYS_USERFAULTFD, 0)
    fcntl.ioctl(faults, UFFDIO_API, struct.pack("3Q", 0xaa, 0, 0))

    def missing(size):
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        fcntl.ioctl(faults, UFFDIO_REGISTER, struct.pack("4Q", start, size, 1, 0))
        return memory

    pairs = [pair() for _ in range(4)]
    with patient_writers():
        writers = [Background(ends[0].send, missing(size))
                   for ends, size in zip(pairs[:2], (4 * KIB, MIB))]
        pairs[2][0].send(b"kept")
        lender = Background(pairs[3][0].send, noise(MIB))
        page, pages = missing(4 * KIB), missing(MIB)
        # What came with the offer is in the queue, and would be copied.
        assert len(pairs[3][1].recv(96)) == 96
        readers = [Background(pairs[2][1].recv_into, page),
                   Background(pairs[3][1].recv_into, pages)]
        for _ in writers + readers:
            os.read(faults, 32)
        Path("/run/sdp-waiting").touch()
        until(lambda: not Path("/run/sdp-waiting").exists())
        os.close(faults)
        assert {job.result() for job in writers + readers[1:]} <= {"ENETRESET", "ECONNRESET"}
        assert readers[0].result() == 4 and page[:4] == b"kept"
        assert lender.result() == 96


if __name__ == "__main__":
    main(globals())
