# SPDX-License-Identifier: GPL-2.0
"""The verbs of ib_mlx4. Node a runs it; node b runs Linux's driver, as peer and as yardstick."""
import pytest

from labs import DEBUG, MIXED
from verbs_rig import (
    FEATURES, KERNEL_CASES, MORE_PERFTESTS, PERFTESTS, ROLES, check_costs,
    check_one_doorbell_a_chain, compare_rdma_core_suite, costs, on_each, perftest, pingpong, probe,
    rping, slow)

REFUSALS = ["create_qp", "create_cq", "resize_cq", "create_srq", "modify_qp", "register_memory",
            "reregister", "map_registers"]


@MIXED
def test_a_runs_our_driver(lab):
    assert lab["a"].out("readlink /sys/class/infiniband/mlx4_0/device/driver").endswith("/ib_mlx4")


@MIXED
@ROLES
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(lab, kind, server, client):
    pingpong(lab, kind, server, client)


@MIXED
@ROLES
def test_rping(lab, server, client):
    rping(lab, server, client)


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


@pytest.mark.slow
@pytest.mark.lab("a=connectx:linof", bare=True, counted=("a",))
def test_post_and_poll_take_fewer_instructions_than_on_linux(lab):
    check_costs(costs(lab, "modprobe ib_mlx4 enable=0; modprobe mlx4_ib",
                      "modprobe -r mlx4_ib && modprobe -r ib_mlx4"),
                costs(lab, "modprobe ib_mlx4 enable=1", "modprobe -r ib_mlx4"))
