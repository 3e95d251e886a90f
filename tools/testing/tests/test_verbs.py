# SPDX-License-Identifier: GPL-2.0
"""The verbs of ib_mlx4. Node a runs it; node b runs Linux's driver, as peer and as yardstick."""
import re
from contextlib import ExitStack

import pytest

from labs import DEBUG, MIXED

ROLES = pytest.mark.parametrize("server, client", ["ab", "ba"])

FEATURES = ["query_qp", "reuse_qp", "drain_sq", "qp_events", "srq_events", "vectors", "moderation",
            "resize_cq", "large_region", "reregister", "multicast", "pinned_memory"]
REFUSALS = ["create_qp", "create_cq", "resize_cq", "create_srq", "modify_qp", "register_memory",
            "reregister", "map_registers"]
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


@MIXED
def test_a_runs_our_driver(lab):
    assert lab["a"].out("readlink /sys/class/infiniband/mlx4_0/device/driver").endswith("/ib_mlx4")


def pingpong(lab, kind, server, client):
    size = 2048 if kind == "ud" else 9000
    output = run_pair(lab, server, client, f"ibv_{kind}_pingpong -e -c -n 200 -r 64 -s {size}")
    assert "200 iters in" in output
    assert "invalid data" not in output


@MIXED
@ROLES
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(lab, kind, server, client):
    pingpong(lab, kind, server, client)


def rping(lab, server, client):
    options = f"-V -C 20 -S 5000 -a {lab[server].ip}"
    with lab[server].start(f"rping -s {options}") as serving:
        lab[server].until("rdma resource show cm_id | grep 'LISTEN.*rping'")
        assert lab[client].out(f"rping -c -v {options}").count("ping data: rdma-ping-") == 20
        serving.wait()


@MIXED
@ROLES
def test_rping(lab, server, client):
    rping(lab, server, client)


def perftest(lab, program, server, client):
    output = run_pair(lab, server, client, f"{program} -F -n 200")
    assert re.search(r"^ *\d+ +[248]00 +\d", output, re.M), output


@MIXED
@ROLES
@pytest.mark.parametrize("program", PERFTESTS + slow(MORE_PERFTESTS))
def test_perftest(lab, program, server, client):
    perftest(lab, program, server, client)


@MIXED
@pytest.mark.parametrize("case", FEATURES + slow(["many_qps"]))
def test_feature_works_as_on_linux(lab, case):
    on_each(lab, "ab", f"verbs_features {case}")


@MIXED
def test_a_regions_pages_suit_its_remote_address(lab):
    lab["a"].run("verbs_features shifted_region")


@MIXED
@pytest.mark.parametrize("case", REFUSALS)
def test_bad_arguments_are_refused(lab, case):
    lab["a"].run(f"verbs_refusals {case}")


@MIXED
@pytest.mark.parametrize("case", KERNEL_CASES)
def test_kernel_verbs(lab, case):
    probe(lab["a"], case)


def check_one_doorbell_a_chain(lab, name):
    before = lab.fabric.stats(name)
    probe(lab[name], "chains")
    after = lab.fabric.stats(name)
    wqes, doorbells = (after[key] - before[key] for key in ("send_wqes", "send_doorbells"))
    # What else the node sends meanwhile takes at most one doorbell for each WQE.
    assert wqes >= 800
    assert doorbells <= 100 + wqes - 800


@MIXED
def test_a_chain_rings_one_doorbell(lab):
    check_one_doorbell_a_chain(lab, "a")


@DEBUG
@pytest.mark.slow
def test_verbs_on_the_debug_kernel(lab):
    # Verbs may map one page for two objects, but DMA debugging warns of that in any driver. So
    # the cases that do it run on the usual kernel only.
    map_twice = {"reregister", "create_qp", "create_cq", "create_srq", "register_memory"}
    for program, cases in ("verbs_features", FEATURES), ("verbs_refusals", REFUSALS):
        for case in cases:
            if case not in map_twice:
                lab["a"].run(f"{program} {case}")
    for case in KERNEL_CASES:
        probe(lab["a"], case)


def compare_rdma_core_suite(lab, files):
    """Fails for a test that passes on Linux's driver alone. Returns those that pass on both."""
    outputs = on_each(lab, "ab", f"rdma-core-tests {' '.join(files)}", timeout=1800)
    ours, theirs = ({line.split()[1]: line for line in outputs[node].splitlines()
                     if re.match(r"(pass|skip|fail|crash) ", line)} for node in "ab")
    passed = [name for name, line in theirs.items() if line.startswith("pass")]
    print(f"{len(passed)} of {len(theirs)} pass on Linux's driver")
    assert [ours.get(name, name) for name in passed if ours.get(name) != theirs[name]] == []
    return passed


@MIXED
def test_part_of_the_rdma_core_suite_passes_as_on_linux(lab):
    files = {"test_cq", "test_cq_events", "test_mr", "test_pd", "test_qp", "test_srq"}
    assert {name.split(".")[0] for name in compare_rdma_core_suite(lab, sorted(files))} == files


@MIXED
@pytest.mark.slow
def test_the_whole_rdma_core_suite_passes_as_on_linux(lab):
    # Linux's driver fails test_resize_cq if completions arrive late: it answers ENOMEM, not EINVAL.
    racy = "test_cq.CQTest.test_resize_cq"
    assert len({racy, *compare_rdma_core_suite(lab, [])}) >= 78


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


@pytest.mark.slow
@pytest.mark.lab("a=connectx:linof", bare=True, counted=("a",))
def test_post_and_poll_take_fewer_instructions_than_on_linux(lab):
    check_costs(costs(lab, "modprobe ib_mlx4 enable=0; modprobe mlx4_ib",
                      "modprobe -r mlx4_ib && modprobe -r ib_mlx4"),
                costs(lab, "modprobe ib_mlx4 enable=1", "modprobe -r ib_mlx4"))
