# SPDX-License-Identifier: GPL-2.0
"""Other people's RDMA software, as Debian ships it. Node a runs our stack, and b Linux's."""
import contextlib
import re

import pytest

from rdmap_rig import configured, write_and_read_back
from verbs_rig import ROLES

PACKAGES = ("nfs-kernel-server", "openmpi-bin", "python3-mpi4py")
pytestmark = [pytest.mark.slow,
              pytest.mark.lab("a=connectx:linof b=connectx:intree", packages=PACKAGES)]

MIB = 1 << 20
STOCK_MODULES = "ib_srpt rpcrdma nvme_rdma nvmet_rdma ib_iser smc mlx5_ib mlx4_en"


def test_stock_modules_load_beside_ours(lab):
    a = lab["a"]
    log = a.mark_log()
    a.run(f"modprobe -a ib_mthca ib_srp ib_sdp rdmap {STOCK_MODULES}", timeout=300)
    assert not re.search(r"symbol|version magic", log(), re.I)

    def taint(module):
        return a.out(f"cat /sys/module/{module}/taint")

    assert [module for module in [*STOCK_MODULES.split(), "rdma_cm"] if taint(module)] == []
    assert "O" in taint("ib_cm")
    assert {"ib_srpt", "rdma_cm", "ib_srp"} <= set(a.out("ls /sys/module/ib_cm/holders").split())
    # mlx4_en has brought mlx4_core, which must not have disturbed the card.
    assert a.out("readlink /sys/class/infiniband/mlx4_0/device/driver").endswith("/ib_mlx4")
    a.until(f"ping -c1 -W1 {lab['b'].ip}")
    a.run(f"rmmod {STOCK_MODULES} mlx4_core ib_mthca ib_srp ib_sdp rdmap")


def sent(node):
    """The bytes that the node has sent through its card, and through all IP interfaces."""
    words, *interfaces = map(int, node.out("""
        cat /sys/class/infiniband/mlx4_0/ports/*/counters/port_xmit_data | paste -sd+ | bc
        cat /sys/class/net/*/statistics/tx_bytes""").split())
    return 4 * words, sum(interfaces)


@contextlib.contextmanager
def by_rdma(lab, size):
    """Each node must send at least so many bytes in the block, and few by IP, IPoIB included."""
    before = [sent(node) for node in lab.nodes]
    yield
    for node, (card_before, ip_before) in zip(lab.nodes, before):
        card, ip = sent(node)
        assert card - card_before >= size and ip - ip_before < size / 8, node.name


@contextlib.contextmanager
def nfs_server(node):
    """Serves /run/export by NFS 4, on RDMA only."""
    node.run("""set -e
        modprobe -a nfsd rpcrdma; mount -t nfsd nfsd /proc/fs/nfsd; mkdir /run/export
        exportfs -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export""")
    with node.start("exec rpc.mountd --foreground --no-nfs-version 3"):
        node.run("""set -e; cd /proc/fs/nfsd
            echo -3 >versions; echo 10 >nfsv4gracetime; echo rdma 20049 >portlist
            echo 2 >threads""")
        yield
        node.run("echo 0 >/proc/fs/nfsd/threads && exportfs -ua")
    node.until("umount /proc/fs/nfsd")
    node.run("rm -r /run/export")


@ROLES
def test_nfs_over_rdma(lab, server, client):
    server, client = lab[server], lab[client]
    mount = f"mount -t nfs4 -o proto=rdma,port=20049,retry=0 {server.ip}:/ /mnt"
    with nfs_server(server), by_rdma(lab, 4 * MIB):
        # The small file travels inline, and the large one in chunks.
        written = client.out(f"""set -e; modprobe rpcrdma; mkdir /run/files; cd /run/files
            head -c 100 /dev/urandom >small; head -c {4 * MIB + 1} /dev/urandom >large
            {mount}; cp small large /mnt; umount /mnt; md5sum *""")
        assert server.out("cd /run/export && md5sum *") == written
        # A new mount has nothing in its cache.
        assert client.out(f"{mount} && cd /mnt && md5sum *") == written
        assert "proto=rdma" in client.out("grep ' /mnt ' /proc/mounts")
        client.run("umount /mnt && rm -r /run/files")


@ROLES
def test_nvme_over_fabrics(lab, server, client):
    target, host = lab[server], lab[client]
    with configured(target, "loop nvmet_rdma", f"""cd nvmet
            mkdir subsystems/disk subsystems/disk/namespaces/1 ports/1
            (cd subsystems/disk; echo 1 >attr_allow_any_host; cd namespaces/1
             losetup -f --show /run/disk >device_path; echo 1 >enable)
            cd ports/1; echo rdma >addr_trtype; echo ipv4 >addr_adrfam; echo 4420 >addr_trsvcid
            echo {target.ip} >addr_traddr; ln -s ../../subsystems/disk subsystems/disk""",
                    """cd nvmet; rm ports/1/subsystems/disk
            rmdir ports/1 subsystems/disk/namespaces/1 subsystems/disk; losetup -D"""):
        host.run(f"modprobe nvme_rdma && nvme connect -t rdma -n disk -a {target.ip} -s 4420 -k 60")
        with by_rdma(lab, 2 * MIB):
            write_and_read_back(host, "/dev/nvme0n1", target, "/run/disk")
        host.run("nvme disconnect -n disk")


# The sizes take the inline, eager and rendezvous protocols.
MPI_JOB = b"""
import os, random
from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
for size in 8, 4000, 4 << 20:
    got = bytearray(size)
    world.Sendrecv(random.Random(size + world.rank).randbytes(size), other, recvbuf=got)
    assert got == random.Random(size + other).randbytes(size)
total = world.allreduce(world.rank + 20)
print(f"rank {world.rank} of {world.size} on {os.uname().nodename}: {total}", flush=True)
"""

# Neither has a way to fall back on TCP. libfabric connects through rdma_cm, and so through our CM.
MPI_TRANSPORTS = {
    "ucx": "--mca pml ucx -x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=mlx4_0:1",
    "libfabric": "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm' "
                 "-x FI_PROVIDER=verbs,ofi_rxm -x FI_OFI_RXM_RX_SIZE=256 "
                 "-x FI_OFI_RXM_MSG_RX_SIZE=32",
}


@pytest.fixture
def launcher(lab):
    """mpirun's words for starting a rank on b, by ssh over the Ethernet."""
    a, b = lab["a"], lab["b"]
    key = a.out("cd /run && rm -f key && ssh-keygen -q -t ed25519 -N '' -f key && cat key.pub")
    b.run("cd /run && mkdir -p sshd && cat >client_key && rm -f host_key && "
          "ssh-keygen -q -t ed25519 -N '' -f host_key", key.encode())
    with b.start("exec /usr/sbin/sshd -D -f /dev/null -h /run/host_key -o UsePAM=no "
                 "-o AuthorizedKeysFile=/run/client_key -o StrictModes=no"):
        b.until("ss -Hltn sport = 22 | grep .")
        yield (f"--host {a.name},{b.eth_ip} --prtemca plm_ssh_args '-i /run/key "
               "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes'")


@pytest.mark.parametrize("transport", MPI_TRANSPORTS)
def test_open_mpi(lab, launcher, transport):
    for node in lab.nodes:
        node.run("cat >/run/job.py", MPI_JOB)
    with by_rdma(lab, 4 * MIB):
        output = lab["a"].out(f"mpirun --allow-run-as-root {launcher} -n 2 --mca btl self "
                              f"{MPI_TRANSPORTS[transport]} python3 /run/job.py", timeout=150)
    assert sorted(re.findall(r"^rank .*", output, re.M)) == ["rank 0 of 2 on a: 41",
                                                             "rank 1 of 2 on b: 41"]
