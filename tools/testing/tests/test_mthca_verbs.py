# SPDX-License-Identifier: GPL-2.0
"""The verbs of ib_mthca. Node a runs it on a Tavor and c on a mem-free card; b runs Linux's."""
import pytest

from cards import LINUX_MODULE
from labs import INFINIHOST, INFINIHOST_DEBUG
from verbs_rig import (
    FEATURES, KERNEL_CASES, MORE_PERFTESTS, PERFTESTS, check_costs, check_one_doorbell_a_chain,
    compare_rdma_core_suite, costs, on_each, perftest, pingpong, probe, rping, slow)

OURS = pytest.mark.parametrize("node", "ac")
# Ours is in each role once on each card, and in test-all meets Linux's in both.
ROLES = pytest.mark.parametrize("pair", ["ac"] + slow(["ab", "ba", "bc", "cb"]))

ONLY_ON_CONNECTX = {"moderation", "reregister", "invalidation"}
OWN_FEATURES = [case for case in FEATURES if case not in ONLY_ON_CONNECTX]
OWN_KERNEL_CASES = [case for case in KERNEL_CASES if case not in ONLY_ON_CONNECTX]
REFUSALS = ["infinihost_qp", "infinihost_cq", "infinihost_srq", "modify_qp", "register_memory",
            "map_registers"]


@INFINIHOST
@ROLES
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(lab, kind, pair):
    pingpong(lab, kind, *pair)


@INFINIHOST
@ROLES
def test_rping(lab, pair):
    rping(lab, *pair)


@INFINIHOST
@pytest.mark.slow
@pytest.mark.parametrize("pair", ["ac", "ca", "ab", "bc"])
@pytest.mark.parametrize("program", PERFTESTS + MORE_PERFTESTS)
def test_perftest(lab, program, pair):
    perftest(lab, program, *pair)


@INFINIHOST
@pytest.mark.parametrize("case", OWN_FEATURES + slow(["many_qps"]))
def test_feature_works(lab, case):
    on_each(lab, "ac", f"verbs_features {case}")


@INFINIHOST
@pytest.mark.parametrize("case", REFUSALS + slow(["infinihost_pd"]))
def test_bad_arguments_are_refused(lab, case):
    on_each(lab, "ac", f"verbs_refusals {case}")


@INFINIHOST
@OURS
@pytest.mark.parametrize("case", OWN_KERNEL_CASES)
def test_kernel_verbs(lab, case, node):
    probe(lab[node], case)


@INFINIHOST
@OURS
def test_a_chain_rings_one_doorbell(lab, node):
    check_one_doorbell_a_chain(lab, node)


@INFINIHOST_DEBUG
@pytest.mark.slow
def test_verbs_on_the_debug_kernel(lab):
    # A registration of a page that is mapped already would draw a warning from DMA debugging.
    for program, cases in ("verbs_features", OWN_FEATURES), ("verbs_refusals", REFUSALS):
        for case in cases:
            if case != "register_memory":
                on_each(lab, "ac", f"{program} {case}")
    for case in OWN_KERNEL_CASES:
        for node in "ac":
            probe(lab[node], case)


def on_each_format(nodes, **options):
    return pytest.mark.parametrize("card", [
        pytest.param(card, marks=pytest.mark.lab(nodes.format(card=card), **options))
        for card in ("infinihost", "infinihost3-ex")])


@pytest.mark.slow
@on_each_format("a={card}:linof b={card}:intree")
def test_the_whole_rdma_core_suite_passes_as_on_linux(lab, card):
    assert len(compare_rdma_core_suite(lab, [])) >= 60


@pytest.mark.slow
@on_each_format("a={card}:linof", bare=True, counted=("a",))
def test_polls_and_rc_chains_take_fewer_instructions_than_on_linux(lab, card):
    # Single sends take more than Linux's, and so do a Tavor's receives and UD chains.
    check_costs(costs(lab, f"modprobe ib_uverbs; insmod {LINUX_MODULE}", "rmmod ib_mthca"),
                costs(lab, "modprobe ib_mthca", "modprobe -r ib_mthca"),
                ["rc chain", "rc poll", "ud poll", "rc empty", "ud empty"])
