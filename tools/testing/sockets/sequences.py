# SPDX-License-Identifier: GPL-2.0
"""Seeded random calls on both ends of a connection."""
import random
from socket import (MSG_DONTWAIT, MSG_OOB, MSG_PEEK, MSG_WAITALL, SHUT_RD, SHUT_RDWR, SHUT_WR,
                    SO_OOBINLINE, SOL_SOCKET)

from .calls import pattern, pending_error
from .closing import abort
from .trial import Trial

STEPS = 40
SIZES = [1, 1, 2, 7, 100, 257, 4096, 9000]
# In all, each way. Neither kind of socket may hold a sender back before that.
BUDGET = 48000
FLAGS = {"0": 0, "MSG_PEEK": MSG_PEEK, "MSG_WAITALL": MSG_WAITALL, "MSG_OOB": MSG_OOB,
         "MSG_OOB|MSG_PEEK": MSG_OOB | MSG_PEEK}
HOW = {"SHUT_RD": SHUT_RD, "SHUT_WR": SHUT_WR, "SHUT_RDWR": SHUT_RDWR}


def random_calls(t: Trial, seed: int) -> None:
    t.most_differences = 1
    dice = random.Random(seed)
    ends = dict(zip("ab", t.pair()))
    sent = dict.fromkeys(ends, 0)
    urgent = seed % 2
    for step in range(STEPS):
        name = dice.choice(list(ends))
        sock, size, late = ends[name], dice.choice(SIZES), 2 * (step / STEPS) ** 2
        weights = {"send": 8, "recv": 8, "SO_ERROR": 0.5, "SO_OOBINLINE": urgent / 2,
                   "shutdown": 2 * late, "close": late / 2, "abort": late / 4}
        call = dice.choices(list(weights), list(weights.values()))[0]
        if call == "send" and sent[name] + size <= BUDGET:
            flag = dice.choices(["0", "MSG_OOB"], [3, urgent])[0]
            t.do(f"{name}.send({size}, {flag})", sock.send, pattern(size, sent[name]),
                 FLAGS[flag] | MSG_DONTWAIT)
            sent[name] += size
        elif call == "recv":
            flag = dice.choices(list(FLAGS), [6, 2, 1, 2 * urgent, urgent])[0]
            t.do(f"{name}.recv({size}, {flag})", sock.recv, size, FLAGS[flag] | MSG_DONTWAIT)
        elif call == "SO_ERROR":
            t.do(f"{name}.SO_ERROR", pending_error, sock)
        elif call == "SO_OOBINLINE":
            on = dice.randrange(2)
            t.do(f"{name}.SO_OOBINLINE={on}", sock.setsockopt, SOL_SOCKET, SO_OOBINLINE, on)
        elif call == "shutdown":
            how = dice.choice(list(HOW))
            t.do(f"{name}.shutdown({how})", sock.shutdown, HOW[how])
        elif call in ("close", "abort") and len(ends) > 1:
            del ends[name]
            t.do(f"{name}.{call}()", abort if call == "abort" else type(sock).close, sock)
