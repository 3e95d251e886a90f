# SPDX-License-Identifier: GPL-2.0
"""The real dkms: the main job as `make demo` shows it, and then backing out."""
import re

import pytest

import demo
from lab.build import product_kbuilds

REPLACED = "ib_cm ib_ipoib ib_mthca ib_srp"


@pytest.mark.lab(" ".join(demo.NODES), bare=True, dkms=True)
def test_main_job_and_then_dkms_remove(lab):
    a, b = lab["a"], lab["b"]
    demo.main_job(lab)
    a.run("modprobe -a ib_mthca ib_sdp rdmap")

    ours = {re.search(r"^obj-m\s*\+=\s*(\w+)", kbuild.read_text(), re.M)[1]
            for kbuild in product_kbuilds()}
    assert set(re.findall(r"^(\w+) .*\(OE?\)$", a.out("cat /proc/modules"), re.M)) == ours
    assert "(O" not in b.out("cat /proc/modules")

    a.run("""set -e
        unload-linof
        dkms remove "$(dkms status | cut -d, -f1)" --all""", timeout=600)
    assert a.out("find /etc /lib/modules/ -name '*linof*' -o -path '*/updates/*.ko*'") == ""
    assert a.out(f"modinfo -F intree {REPLACED}").split() == ["Y"] * len(REPLACED.split())

    a.run(f"modprobe -a mlx4_ib {REPLACED}")
    lab.wait_active()
    a.run(f"start-ib0 {a.ip}")
    a.until(f"ping -c1 -W1 {b.ip}")
    assert "(O" not in a.out("cat /proc/modules")
