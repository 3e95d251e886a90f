# SPDX-License-Identifier: GPL-2.0
"""A program cannot tell SDP from TCP. The calls are in tools/testing/sockets."""
import pytest

from labs import DEBUG, MIXED
from sdp_nodes import counters, ib_sdp  # noqa: F401

COMPARE = "python3 -m sockets compare /tmp/tcp.json"


def compare(node, options, command=f"{COMPARE} --sdp"):
    node.run(f"cd /src/tools/testing && python3 -m sockets record /tmp/tcp.json {options}",
             timeout=900)
    result = node.run(f"cd /src/tools/testing && {command} {options}", check=False, timeout=900)
    print(result.stdout, result.stderr)
    assert result.status == 0, "the differences are in the captured output"
    assert counters(node)["passive_opens"] >= int(result.stdout.split()[0]) / 2


@MIXED
@pytest.mark.harmless
def test_behaves_as_tcp(lab):
    compare(lab["a"], f"--address {lab['a'].ip} --seeds 6")


@MIXED
@pytest.mark.harmless
@pytest.mark.slow
def test_behaves_as_tcp_over_ipv6(lab):
    compare(lab["a"], "--address ::1 --seeds 6")


@MIXED
@pytest.mark.harmless
@pytest.mark.slow
def test_many_random_sequences(lab):
    compare(lab["a"], "--only 'random_*' --seeds 150")


# TCP's bind() cannot see SDP's ports, a socket that is tied to an interface gets no SDP, and a
# client with "both" does not wait for a full queue.
NOT_UNDER_LIBSDP = {"sdp": "sharing_a_port,server_restarts_*,listener_on_one_interface",
                    "both": "backlog,server_restarts_*"}


@MIXED
@pytest.mark.harmless
@pytest.mark.parametrize("rule, only", [
    ("both", "d*,epoll_*,accept_*,waiting_*,nonblocking_*,child_*,exec_*,options_*"),
    pytest.param("both", "*", marks=pytest.mark.slow),
    pytest.param("sdp", "*", marks=pytest.mark.slow)], ids=["quick", "both", "sdp"])
def test_behaves_as_tcp_under_libsdp(lab, rule, only):
    lab["a"].run("cat >/tmp/rules", f"use {rule} server * *:*\nuse {rule} client * *:*".encode())
    compare(lab["a"], f"--seeds 2 --only '{only}' --skip '{NOT_UNDER_LIBSDP[rule]}'",
            "LD_PRELOAD=/opt/lab/libsdp.so LIBSDP_CONFIG_FILE=/tmp/rules "
            f"LIBSDP_CONNECT_TIMEOUT_MS=60000 {COMPARE}")


@DEBUG
@pytest.mark.slow
def test_behaves_as_tcp_on_the_debug_kernel(lab):
    compare(lab["a"], "--seeds 10")
