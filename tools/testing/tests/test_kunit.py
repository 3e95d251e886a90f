# SPDX-License-Identifier: GPL-2.0
"""The KUnit suites, which run when their module loads on the debug kernel."""
import re

import pytest

from lab.build import product_kbuilds

pytestmark = pytest.mark.lab("k=none:linof:debug", bare=True,
                             append="kunit.enable=1 kmemleak=off")


def suites():
    for kbuild in product_kbuilds():
        module = re.search(r"^obj-m\s*\+=\s*(\w+)\.o", kbuild.read_text(), re.M)[1]
        for source in sorted(kbuild.parent.rglob("*_kunit.c")):
            for name in re.findall(r'struct kunit_suite \w+ = {[^}]*?\.name\s*=\s*"(.*?)"',
                                   source.read_text()):
                yield module, name


@pytest.mark.harmless
@pytest.mark.parametrize("module, suite", list(suites()))
def test_suite(lab, module, suite):
    results = lab["k"].out(f"modprobe {module} && cat /sys/kernel/debug/kunit/{suite}/results")
    assert not re.search(r"^\s*not ok|# SKIP", results, re.M), results
    assert re.search(r"^\s+ok 1 ", results, re.M), results
    assert results.splitlines()[-1] == f"ok 1 {suite}"
