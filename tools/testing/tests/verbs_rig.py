# SPDX-License-Identifier: GPL-2.0
"""What the tests of verbs share: pairs of programs, the probe module and rdma-core's suite."""
import re
from contextlib import ExitStack

import pytest

ROLES = pytest.mark.parametrize("server, client", ["ab", "ba"])
FEATURES = ["query_qp", "reuse_qp", "drain_sq", "qp_events", "srq_events", "vectors", "moderation",
            "resize_cq", "large_region", "reregister", "multicast", "pinned_memory"]
KERNEL_CASES = ["inline_rc", "inline_ud", "inline_srq", "atomics", "rdma", "invalidation",
                "resize", "resize_wrapped", "reset", "reset_srq", "drain_ud", "drain_srq", "flush",
                "long_chains", "long_chains_srq", "huge"]
PERFTESTS = ["ib_send_bw -e -s 65536", "ib_write_bw -s 64 -I 64 -l 4", "ib_read_bw -e -s 65536",
             "ib_atomic_bw -e"]
MORE_PERFTESTS = ["ib_send_bw -e -s 1024 -c UD", "ib_send_bw -s 4096 --use-srq",
                  "ib_write_bw -s 4096 -c UC", "ib_write_bw -s 4096 -q 4 -b",
                  "ib_atomic_bw -e -A CMP_AND_SWAP", "ib_send_lat -e", "ib_read_lat -e",
                  "ib_write_lat"]


def slow(values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def on_each(lab, names, command, timeout=120):
    """The output of a command that runs on these nodes at once."""
    with ExitStack() as stack:
        jobs = {name: stack.enter_context(lab[name].start(command)) for name in names}
        return {name: job.wait(timeout=timeout).stdout for name, job in jobs.items()}


def run_pair(lab, server, client, command):
    """Runs a program that meets its peer on TCP port 18515. Returns the client's output."""
    with lab[server].start(command) as serving:
        lab[server].until("grep -q ':4853 0*:0000 0A' /proc/net/tcp /proc/net/tcp6")
        output = lab[client].out(f"{command} {lab[server].eth_ip}")
        serving.wait()
    return output


def probe(node, case):
    node.run(f"""[ -d /sys/module/verbs_probe ] || modprobe verbs_probe
                 echo {case} >/sys/module/verbs_probe/parameters/run""")


def pingpong(lab, kind, server, client):
    size = 2048 if kind == "ud" else 9000
    output = run_pair(lab, server, client, f"ibv_{kind}_pingpong -e -c -n 200 -r 64 -s {size}")
    assert "200 iters in" in output
    assert "invalid data" not in output


def rping(lab, server, client):
    options = f"-V -C 20 -S 5000 -a {lab[server].ip}"
    with lab[server].start(f"rping -s {options}") as serving:
        lab[server].until("rdma resource show cm_id | grep 'LISTEN.*rping'")
        assert lab[client].out(f"rping -c -v {options}").count("ping data: rdma-ping-") == 20
        serving.wait()


def perftest(lab, program, server, client):
    output = run_pair(lab, server, client, f"{program} -F -n 200")
    assert re.search(r"^ *\d+ +[248]00 +\d", output, re.M), output


def check_one_doorbell_a_chain(lab, name):
    before = lab.fabric.stats(name)
    probe(lab[name], "chains")
    after = lab.fabric.stats(name)
    wqes, doorbells = (after[key] - before[key] for key in ("send_wqes", "send_doorbells"))
    # What else the node sends meanwhile takes at most one doorbell for each WQE.
    assert wqes >= 800
    assert doorbells <= 100 + wqes - 800


def compare_rdma_core_suite(lab, files):
    """Fails for a test that passes on Linux's driver alone. Returns those that pass on both."""
    outputs = on_each(lab, "ab", f"rdma-core-tests {' '.join(files)}", timeout=1800)
    ours, theirs = ({line.split()[1]: line for line in outputs[node].splitlines()
                     if re.match(r"(pass|skip|fail|crash) ", line)} for node in "ab")
    passed = [name for name, line in theirs.items() if line.startswith("pass")]
    print(f"{len(passed)} of {len(theirs)} pass on Linux's driver")
    assert [ours.get(name, name) for name in passed if ours.get(name) != theirs[name]] == []
    return passed


def costs(lab, load, unload):
    a = lab["a"]
    a.run(f"""set -e
        modprobe ib_umad
        {load}
        start-opensm""")
    lab.wait_active()
    found = {}
    for kind in "rc", "ud":
        probe(a, f"cost_{kind}")
        line = a.out("dmesg | grep verbs_probe: | tail -1")
        found |= {f"{kind} {call}": int(count) for call, count in re.findall(r"(\w+)=(\d+)", line)}
    a.run("kill $(cat /run/opensm.pid)")
    a.until("! pgrep -x opensm")
    a.run(unload)
    return found


def check_costs(theirs, ours, calls=None):
    """Prints every count. Ours must be lower for these calls, or else for all."""
    for call, count in ours.items():
        print(f"{call}: {count} instructions, against {theirs[call]}")
    assert len(ours) == 10
    assert [call for call in calls or ours if ours[call] >= theirs[call]] == []
