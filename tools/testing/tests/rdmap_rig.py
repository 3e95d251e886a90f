# SPDX-License-Identifier: GPL-2.0
"""What the tests of rdmap share: its settings, rping, and disks over RDMA."""
import contextlib

PARAMETERS = "/sys/module/rdmap/parameters"


def configure(node, **settings):
    node.run("".join(f"echo {value} >{PARAMETERS}/{name} && " for name, value in settings.items())
             + "true")


def until_listening(node, port):
    node.until(f"grep -q ':{port:04X} 0*:0000 0A' /proc/net/tcp /proc/net/tcp6")


def rping(server, client, address=None, listen=None):
    """Sends, Reads and Writes, with the data checked."""
    address = address or server.eth_ip
    with server.start(f"rping -s -V -C 3 -S 60000 -a {listen or address}") as serving:
        until_listening(server, 7174)
        assert client.out(f"""set -e; rping -c -V -C 3 -S 60000 -v -a {address} >/run/pings
                              grep -c '^ping data: rdma-ping-' /run/pings""") == "3"
        serving.wait()


def write_and_read_back(initiator, disk, target, file):
    initiator.until(f"[ -b {disk} ]")
    written = initiator.out(f"""set -e; head -c 2M /dev/urandom >/run/data
        dd if=/run/data of={disk} bs=4k count=64 oflag=direct status=none
        dd if=/run/data of={disk} bs=256k skip=1 seek=1 oflag=direct conv=fsync status=none
        dd if={disk} bs=512k count=4 iflag=direct status=none | cmp - /run/data
        md5sum </run/data""")
    assert target.out(f"head -c 2M {file} | md5sum") == written


@contextlib.contextmanager
def configured(node, modules, script, undo):
    node.run(f"""set -e; modprobe -a {modules}; truncate -s 16M /run/disk
        mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
        cd /sys/kernel/config; {script}""")
    yield
    node.run(f"set -e; cd /sys/kernel/config; {undo}; rm /run/disk")
