# SPDX-License-Identifier: GPL-2.0
"""sdpconnect over TCP, in a namespace of the host. test_sdp_programs.py runs it over SDP."""
import re

from lab import build
from lab.lab import tool

# Passes a connection on to the server, and spoils the client's byte at an offset.
RELAY = """
import socket, sys, threading
listener = socket.create_server(("127.0.0.1", 6000))
client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", 5027))
def back():
    while data := server.recv(4096):
        client.sendall(data)
threading.Thread(target=back, daemon=True).start()
left = int(sys.argv[1])
while data := bytearray(client.recv(4096)):
    if 0 <= left < len(data):
        data[left] ^= 1
    left -= len(data)
    server.sendall(data)
"""
REQUEST = 32


def with_server(script):
    return tool(["sh", "-c", f"""exec 2>&1; PATH=$0:$PATH; ip link set lo up
        await() {{ until ss -Htln | grep -q ":$1 "; do sleep 0.02; done; }}
        sdpconnect server --tcp >/dev/null 2>&1 & await 5027
        {script}; echo "status $?" """, str(build.programs()), RELAY])


def test_streams_and_pingpongs():
    said = with_server("sdpconnect client -t -s 3k -n 7 ::1 && "
                       "sdpconnect pingpong -t -s 13 -n 50 127.0.0.1 5027 && "
                       "sdpconnect pingpong -t --bare 127.0.0.1")
    assert re.search(r"TCP: 7 messages of 3072 bytes in .* s, verified\nbandwidth: \d", said)
    assert re.search(r"50 round trips of 13 bytes.*\n.*\nround trip: mean .* median \d", said)
    assert "not verified" in said and said.endswith("status 0\n")


def test_finds_one_wrong_bit():
    for mode, offset, complaint in [("client", REQUEST + 2006, "wrong data at byte 2006"),
                                    ("pingpong", REQUEST + 1002, "wrong data at byte 1002"),
                                    ("client", 0, "the peer refuses")]:
        said = with_server(f'python3 -c "$1" {offset} & await 6000\n'
                           f"sdpconnect {mode} -t -s 1003 -n 5 127.0.0.1 6000")
        assert complaint in said and said.endswith("status 1\n")


def test_refuses_a_bad_command_line():
    lines = ["", "client", "client h 0", "client h 65536", "client -s 17M h", "client -s 1x h",
             "client -n -1 h", "client -n 1k h", "client --once h", "server -s 1", "serve"]
    said = with_server("\n".join(f"sdpconnect {line}; echo status $?" for line in lines))
    assert said.count("status 2\n") == len(lines)
