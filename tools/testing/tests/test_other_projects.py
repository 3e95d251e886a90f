# SPDX-License-Identifier: GPL-2.0
"""What docs/your-tests.md promises to the maintainers of other software."""
import re
import subprocess
import textwrap

import pytest

from iblab_rig import IBLAB, iblab
from lab.cache import CHECKOUT

pytestmark = pytest.mark.slow

GUEST_SCRIPT = """#!/bin/sh
set -eu
cd /share
hello >"$(uname -n).log"
cat link >>"$(uname -n).log"
install -m 4755 /bin/true planted
ln -s /etc/hostname escape
[ "$(cat escape)" = "$(cat /etc/hostname)" ]
[ -z "$(ip route show default)" ]
exit 7
"""


def test_package_folder_and_status_reach_their_ends(no_lab, tmp_path):
    folder = tmp_path / "work, shared"
    folder.mkdir()
    (folder / "input").write_text("from the host\n")
    (folder / "link").symlink_to("input")
    (folder / "check").write_text(GUEST_SCRIPT)
    (folder / "check").chmod(0o755)
    result = iblab("run", "a=none:intree", "--bare", "--package", "hello", "--share", folder, "--",
                   f"{IBLAB} exec a /share/check")
    assert result.returncode == 7, result.stderr.decode()
    assert (folder / "a.log").read_text() == "Hello, world!\nfrom the host\n"
    assert (folder / "planted").stat().st_mode & 0o7111 == 0
    assert not (folder / "escape").is_symlink()


def commands_under(heading):
    section = (CHECKOUT / "docs/your-tests.md").read_text().partition(f"## {heading}\n")[2]
    return textwrap.dedent(re.search(r"(^    .*\n)+", section, re.M)[0])


def test_the_commands_of_the_page_work_as_written(no_lab, tmp_path):
    (tmp_path / "linof").symlink_to(CHECKOUT)
    project = tmp_path / "project"
    project.mkdir()
    (project / "Makefile").write_text("LDLIBS = -lfabric\nversion:\n")
    (project / "version.c").write_text("#include <rdma/fabric.h>\n"
                                       "int main(void) { return !fi_version(); }\n")
    done = subprocess.run(["sh", "-ec", commands_under("A first run") + commands_under("Building")],
                          cwd=project, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    for report in done.stdout, (project / "server.log").read_text():
        assert re.search(r"^4k +10 +=10 ", report, re.M)
    assert (project / "version").read_bytes().startswith(b"\x7fELF")
