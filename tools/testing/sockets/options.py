# SPDX-License-Identifier: GPL-2.0
"""getsockopt and setsockopt."""
import socket
from socket import IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, SOL_SOCKET

from .calls import Socket, outcome, raw, set_linger, set_timeout, state_and_received
from .trial import Trial, scenario

# Each with a good value that is not the default, and then values at or past its limits.
OPTIONS = {
    "SO_REUSEADDR": [1], "SO_REUSEPORT": [1], "SO_KEEPALIVE": [7], "SO_OOBINLINE": [1],
    "SO_SNDBUF": [50000, 1], "SO_RCVBUF": [50000, 1], "SO_RCVLOWAT": [9, 0], "SO_SNDLOWAT": [9],
    "SO_TYPE": [2], "SO_PROTOCOL": [2], "SO_ERROR": [2],
    "TCP_NODELAY": [5], "TCP_CORK": [1], "TCP_KEEPIDLE": [30, 0, 32768],
    "TCP_KEEPINTVL": [5, 0, 32768], "TCP_KEEPCNT": [3, 0, 128], "TCP_USER_TIMEOUT": [90000, -1],
    "TCP_LINGER2": [10, -1], "TCP_SYNCNT": [3, 0, 128], "TCP_NOTSENT_LOWAT": [4096],
    "IP_TOS": [0x10], "IP_TTL": [9, 0, 256, -1],
}
IPV6_OPTIONS = {"IPV6_TCLASS": [0x10, 256, -1], "IPV6_UNICAST_HOPS": [9, 256, -1]}
LEVELS = {"SO": SOL_SOCKET, "TCP": IPPROTO_TCP, "IP": IPPROTO_IP, "IPV6": IPPROTO_IPV6}
TUNED_BY_THE_KERNEL = ("SO_SNDBUF", "SO_RCVBUF")


def options_of(t: Trial) -> dict[str, list[int]]:
    return OPTIONS | (IPV6_OPTIONS if t.family == socket.AF_INET6 else {})


def key(name: str) -> tuple[int, int]:
    return LEVELS[name.partition("_")[0]], getattr(socket, name)


def get(t: Trial, sock: Socket, name: str) -> object:
    value = sock.getsockopt(*key(name))
    if t.sdp and name == "SO_PROTOCOL":
        # The one that must differ, or BPF's helpers would take the socket for TCP's.
        return IPPROTO_TCP if value == 0 else f"{value}, where SDP's is 0"
    return value


def set_all(t: Trial, sock: Socket) -> None:
    for name, values in options_of(t).items():
        outcome(sock.setsockopt, *key(name), values[0])
    set_linger(sock, 7)
    set_timeout(sock, socket.SO_RCVTIMEO, 300)
    set_timeout(sock, socket.SO_SNDTIMEO, 400)


def get_all(t: Trial, whose: str, sock: Socket) -> None:
    for name in options_of(t):
        t.do(f"{whose} {name}", get, t, sock, name)
    for name in "SO_LINGER", "SO_RCVTIMEO", "SO_SNDTIMEO":
        t.do(f"{whose} {name}", sock.getsockopt, *key(name), 16)


@scenario
def option_values(t: Trial) -> None:
    t.most_differences = 40
    sock = t.socket()
    for name, values in options_of(t).items():
        if name not in TUNED_BY_THE_KERNEL:
            t.do(f"default {name}", get, t, sock, name)
        for value in values:
            t.do(f"set {name} to {value}", lambda: (outcome(sock.setsockopt, *key(name), value),
                                                    outcome(get, t, sock, name)))


@scenario
def options_are_kept_and_inherited(t: Trial) -> None:
    t.most_differences = 40
    listener, client = t.bound(), t.socket()
    set_all(t, listener)
    set_all(t, client)
    listener.listen()
    client.connect(listener.getsockname())
    get_all(t, "the client's", client)
    get_all(t, "the accepted socket's", t.accept(listener))
    t.do("set while it listens", listener.setsockopt, *key("TCP_KEEPIDLE"), 77)
    t.client_of(listener)
    t.do("that is inherited too", t.accept(listener).getsockopt, *key("TCP_KEEPIDLE"))


@scenario
def option_calls(t: Trial) -> None:
    t.most_differences = 40
    a, _ = t.pair(watched=False)
    for name, level in LEVELS.items():
        t.do(f"set an unknown {name} option", a.setsockopt, level, 9999, 1)
        t.do(f"get an unknown {name} option", a.getsockopt, level, 9999)
    t.do("a short value", a.setsockopt, *key("TCP_NODELAY"), b"\1")
    t.do("a null value", raw, "setsockopt", a.fileno(), *key("TCP_NODELAY"), None, 4)
    for room in 1, 16:
        t.do(f"room for {room}", a.getsockopt, *key("TCP_NODELAY"), room)
    t.do("IP_OPTIONS", a.getsockopt, *key("IP_OPTIONS"), 40)
    t.do("TCP_MAXSEG", lambda: a.getsockopt(*key("TCP_MAXSEG")) >= 536)
    t.do("TCP_CONGESTION", lambda: a.getsockopt(*key("TCP_CONGESTION"), 16)[0] > 0)
    t.do("TCP_QUICKACK", a.setsockopt, *key("TCP_QUICKACK"), 1)
    t.do("TCP_DEFER_ACCEPT", t.listener().setsockopt, *key("TCP_DEFER_ACCEPT"), 1)
    t.do("TCP_INFO's states", lambda: [state_and_received(sock)[0]
                                       for sock in (t.socket(), t.listener(), a)])
    t.do("an unknown ioctl", raw, "ioctl", a.fileno(), 0x5401, bytes(64))
