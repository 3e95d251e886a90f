# SPDX-License-Identifier: GPL-2.0
"""Socket calls that Python lacks, or that it would not make as they are written."""
import ctypes
import errno
import fcntl
import os
import random
import select
import socket
import struct
import zlib
from collections.abc import Callable

Socket = socket.socket

FIONREAD, SIOCOUTQ, SIOCATMARK, SIOCOUTQNSD = 0x541B, 0x5411, 0x8905, 0x894B
ESTABLISHED, TIME_WAIT, CLOSE, CLOSE_WAIT, LAST_ACK, LISTEN, CLOSING = 1, 6, 7, 8, 9, 10, 11

EVENTS = {name: getattr(select, f"POLL{name}")
          for name in ("IN", "PRI", "OUT", "ERR", "HUP", "RDHUP", "NVAL", "RDNORM", "WRNORM")}

libc = ctypes.CDLL(None, use_errno=True)
_NOISE = random.Random(0).randbytes(65521)


def raw(name: str, *args: object) -> int:
    """Calls libc. Python's own calls check their arguments, and retry after a signal."""
    result = int(getattr(libc, name)(*args))
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def pattern(length: int, offset: int = 0) -> bytes:
    start = offset % len(_NOISE)
    return (_NOISE * ((start + length) // len(_NOISE) + 1))[start:start + length]


def outcome(call: Callable[..., object], *args: object) -> str:
    try:
        value = call(*args)
    except OSError as error:
        return errno.errorcode[error.errno or 0]
    if isinstance(value, bytes) and len(value) > 24:
        return f"{len(value)} bytes with CRC {zlib.crc32(value):08x}"
    return "a socket" if isinstance(value, Socket) else repr(value)


def event_names(mask: int) -> str:
    return "|".join(name for name, bit in EVENTS.items() if mask & bit)


def poll(sock: Socket, events: int = sum(EVENTS.values()), timeout_ms: int = 0) -> str:
    poller = select.poll()
    poller.register(sock, events)
    return event_names(sum(mask for _, mask in poller.poll(timeout_ms)))


def ioctl(sock: Socket, request: int) -> int:
    return int(struct.unpack("i", fcntl.ioctl(sock, request, bytes(4)))[0])


def state_and_received(sock: Socket) -> tuple[int, int]:
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
    return info[0], int.from_bytes(info[128:136], "little")


def pending_error(sock: Socket) -> str:
    return errno.errorcode.get(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR), "none")


def set_timeout(sock: Socket, option: int, seconds: float) -> None:
    timeval = struct.pack("ll", *divmod(int(seconds * 1e6), 10**6))
    sock.setsockopt(socket.SOL_SOCKET, option, timeval)


def set_linger(sock: Socket, seconds: int) -> None:
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, seconds))


def set_blocking(sock: Socket, blocking: bool) -> None:
    os.set_blocking(sock.fileno(), blocking)


def read_all(sock: Socket) -> bytes:
    return b"".join(iter(lambda: sock.recv(1 << 18), b""))
