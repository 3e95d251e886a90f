# SPDX-License-Identifier: GPL-2.0
"""Plays SDP's scenarios in guests."""

PORT = 5027


def start(node, module, scenario, patience=100):
    return node.start(f"cd /src/tools/testing/tests && PATIENCE={patience} "
                      f"python3 {module}.py {scenario}")


def play(node, module, scenario, patience=100):
    with start(node, module, scenario, patience) as job:
        return job.wait(timeout=patience + 20).stdout


def serve(node, scenario):
    job = start(node, "sdp_pairs", scenario)
    node.until(f"grep ':{PORT} .* LISTEN' /proc/net/sdp")
    return job


def until_all_is_released(node):
    node.until("[ $(wc -l </proc/net/sdp) = 1 ] && ! rdma resource show pd | grep ib_sdp")
