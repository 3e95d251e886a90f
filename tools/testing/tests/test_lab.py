# SPDX-License-Identifier: GPL-2.0
"""The iblab command, as a user types it."""
import os
import pty
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from iblab_rig import IBLAB, iblab
from lab.lab import Lab, RUN, is_up
from lab.node import KERNEL_COMPLAINT
from labs import INTREE


def lab_processes():
    """Each of a lab's processes works in its run folder, or names it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(RUN) in (process / "cmdline").read_bytes() or \
                    (process / "cwd").samefile(RUN):
                found.append(process.name)
        except OSError:
            pass
    return found


def assert_nothing_left():
    assert not is_up()
    assert lab_processes() == []
    assert "iblab" not in Path("/proc/mounts").read_text()


@pytest.mark.parametrize("words, complaint", [
    (["up", "a"], "write NAME=CARD:STACK"),
    (["up", "a=ethernet:linof"], "there is no card 'ethernet'; choose from connectx"),
    (["up", "a=none:ofed"], "there is no stack 'ofed'"),
    (["up", "a=none:linof:2.6"], "there is no kernel '2.6'"),
    (["up", "a,b=none:linof"], "cannot name a node"),
    (["up", "a=none:linof", "a=none:intree"], "two nodes are named a"),
    (["up", *(f"n{n}=none:linof" for n in range(9))], "1 to 8 nodes"),
    (["up", "a=none:linof", "--count", "b"], "cannot count 'b'"),
    (["run", "a=none:linof"], "give the script after --"),
    (["exec", "a", "true"], "no lab is running"),
])
def test_bad_request_is_explained(no_lab, words, complaint):
    result = iblab(*words)
    assert result.returncode == 1
    assert complaint in result.stderr.decode()


def test_missing_program_is_named(no_lab, tmp_path):
    (tmp_path / "unshare").symlink_to("/usr/bin/unshare")
    result = iblab("up", "a=none:intree", env={"PATH": str(tmp_path)})
    assert result.returncode == 1
    assert b"apt-get install mmdebstrap" in result.stderr


@pytest.mark.parametrize("line, is_complaint", [
    ("[    9.1] WARNING: CPU: 0 PID: 1 at net/core/dev.c:1 f+0x1/0x2", True),
    ("[    9.1] WARNING: possible circular locking dependency detected", True),
    ("[    9.1] BUG: KASAN: slab-use-after-free in f+0x1/0x2", True),
    ("[    9.1] kernel BUG at mm/slub.c:1!", True),
    ("[    9.1] UBSAN: shift-out-of-bounds in a.c:1:2", True),
    ("[  250.1] INFO: task rmmod:9 blocked for more than 120 seconds.", True),
    ("[    9.1] ib_al: loading out-of-tree module taints kernel.", False),
    ("[    9.1] printk: DEBUG messages are on", False),
])
def test_kernel_complaints_are_known(line, is_complaint):
    assert bool(KERNEL_COMPLAINT.search(f"[    1.0] quiet\r\n{line}\r\n")) == is_complaint


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_interrupted_boot_leaves_nothing(no_lab, stop):
    with subprocess.Popen([IBLAB, "run", "a=connectx:intree", "--", "true"],
                          stderr=subprocess.PIPE) as process:
        assert any(b"booting" in line for line in process.stderr)
        lab = Lab()
        lab.wait_for("QEMU to start", (RUN / "a.console").exists)
        assert len(lab_processes()) >= 4
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        lab.wait_for("the lab to end", lambda: not is_up())
    assert_nothing_left()


def test_down_fails_after_a_kernel_warning(no_lab):
    try:
        assert iblab("up", "a=NONE:intree", "--bare").returncode == 0
        assert b"already running" in iblab("up", "a=none:intree").stderr
        assert iblab("exec", "a", "echo '<4>WARNING: made by a test' >/dev/kmsg").returncode == 0
        assert b"made by a test" in iblab("console", "a").stdout
    finally:
        result = iblab("down")
    assert result.returncode == 1
    assert b"kernel warning on a" in result.stderr
    assert_nothing_left()


@pytest.mark.slow
def test_a_warning_fails_the_test_that_caused_it(no_lab, tmp_path):
    (tmp_path / "test_inner.py").write_text(
        "import pytest\n"
        "@pytest.mark.lab('a=none:intree', bare=True)\n"
        "def test_warns(lab): lab['a'].run('echo \"<4>WARNING: inner\" >/dev/kmsg')\n"
        "def test_skips(): pytest.skip()\n"
        "def test_passes(): pass\n")
    tests = Path(__file__).parent
    (tmp_path / "conftest.py").symlink_to(tests / "conftest.py")
    result = subprocess.run([sys.executable, "-m", "pytest", "-c", tests.parent / "pytest.ini",
                             "--rootdir", tmp_path, "--confcutdir", tmp_path, tmp_path],
                            capture_output=True, text=True)
    assert "kernel warning on a" in result.stdout
    assert result.stdout.splitlines()[-1] == "1 passed, 2 failed"
    assert result.returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("kernel, release", [("6.1", b"6.1."), ("latest", b"+deb13")])
def test_other_kernels_boot(no_lab, kernel, release):
    result = iblab("run", "a=connectx:intree", "b=connectx:intree", "--kernel", kernel, "--",
                   f"{IBLAB} exec a 'uname -r; ping -c1 192.0.2.2'")
    assert result.returncode == 0, result.stderr.decode()
    assert release in result.stdout and not result.stdout.startswith(b"6.12.")


@INTREE
class TestRunningLab:
    def test_exec_passes_streams_and_status(self, lab):
        data = random.Random(1).randbytes(1 << 20)
        result = iblab("exec", "a", "cat; echo \"$(id -un)\" >&2; exit 7", stdin=data)
        assert (result.returncode, result.stdout == data, result.stderr) == (7, True, b"root\n")

    def test_background_process_outlives_its_command(self, lab):
        pid = lab["a"].out("sleep 600 & echo $!")
        assert lab["a"].run(f"kill {pid}", check=False).status == 0

    def test_abandoned_command_is_killed(self, lab):
        with lab["a"].start("echo $$ >/tmp/abandoned; sleep 600"):
            lab["a"].until("test -s /tmp/abandoned")
        lab["a"].until("! kill -0 $(cat /tmp/abandoned)")

    def test_shell_has_a_terminal(self, lab):
        master, terminal = pty.openpty()
        with subprocess.Popen([IBLAB, "shell", "b"], stdin=terminal, stdout=terminal) as process:
            seen = b""
            while b"# " not in seen:
                seen += os.read(master, 4096)
            os.write(master, b": </dev/tty && [ $(uname -n) = b ] && exit 3; exit 4\n")
            assert process.wait(60) == 3
        os.close(master)
        os.close(terminal)

    def test_nodes_share_an_ethernet_and_have_no_way_out(self, lab):
        assert " 0% packet loss" in lab["a"].out("ping -c1 198.51.100.2")
        routes = {line.split()[0] for line in lab["a"].out("ip -4 route").splitlines()}
        assert routes == {"192.0.2.0/24", "198.51.100.0/24"}
        for process in lab_processes():
            if b"qemu" in Path(f"/proc/{process}/comm").read_bytes():
                assert not Path(f"/proc/{process}/ns/net").samefile("/proc/self/ns/net")

    def test_status_shows_the_ports(self, lab):
        assert iblab("status").stdout.count(b": Active, LID ") == 4

    def test_capture_takes_any_file_name(self, lab, tmp_path):
        name = "it's $a capture.pcap"
        assert iblab("capture", name, cwd=tmp_path).returncode == 0
        lab["a"].run("ping -c1 192.0.2.2")
        assert iblab("capture", "stop").returncode == 0
        assert b"Echo (ping) reply" in iblab("tool", "tshark", "-r", name, cwd=tmp_path).stdout

    @pytest.mark.parametrize("words, complaint", [
        (["exec", "c", "true"], "there is no node 'c'; the nodes are a, b"),
        (["link", "c", "down"], "there is no node 'c'"),
        (["lun", "b", "big"], "cannot read the size 'big'"),
        (["lun", "b", "1T"], "its memory has room for"),
    ])
    def test_bad_request_is_explained(self, lab, words, complaint):
        result = iblab(*words)
        assert result.returncode == 1
        assert complaint in result.stderr.decode()
