# SPDX-License-Identifier: GPL-2.0
"""ib_srp on node a, against Linux's ib_srpt and against a scripted target on node b."""
import re

import pytest

import srp_rig
from lab.lab import tool
from labs import DEBUG, MIXED
from srp_rig import (
    ADD_TARGET, ASK, GARBAGE, HANG, HANG_FOR_GOOD, HANG_ON, Host, LOG_OUT, ON_BOTH_KERNELS, OVERRUN,
    SCRIPT_LOG, SHORT, STALE_KEY, Scripted, WRONG_WAY, fio_command, keep_copying, kernel_says,
    log_in, log_out, scripted_target, stop_copying, until_active, verify)

a, scripted = srp_rig.a, srp_rig.scripted  # fixtures


@MIXED
def test_srp_daemon_logs_in_once(a, lun):
    daemon = "srp_daemon -o -c -i mlx4_0 -p 1"
    wanted = dict(item.split("=") for item in lun.split(","))
    a.run("printf 'a dgid=%s\\nd\\n' " + wanted["dgid"] + " >/run/srp.conf")
    # The subnet manager learns a little later that the node has become a target.
    a.until(f"{daemon} -f /run/srp.conf | grep id_ext", timeout=20)
    a.run(f"{daemon} -e -f /run/srp.conf")
    host = Host(a)

    assert host.files("id_ext", "ioc_guid", "service_id", "pkey") == [
        "0x" + wanted[name] for name in ("id_ext", "ioc_guid", "service_id", "pkey")]
    gid = ":".join(re.findall("....", wanted["dgid"]))
    own_gid = a.out("cat /sys/class/infiniband/mlx4_0/ports/1/gids/0")
    assert host.files("dgid", "orig_dgid", "sgid") == [gid, gid, own_gid]
    assert host.files("local_ib_device", "local_ib_port", "ch_count") == ["mlx4_0", "1", "2"]
    # From those files it knows the target for one that it has.
    assert a.out(f"{daemon} -f /run/srp.conf") == ""


@MIXED
def test_ibsrpdm_login_carries_ext4(a, lab, lun):
    a.until("ibsrpdm -c | grep id_ext", timeout=20)
    line = a.out("ibsrpdm -c").splitlines()[0]
    disk = log_in(a, line + "\r\n").disk()
    digest = a.out(f"""set -e; mkdir -p /run/srp-mount
        mkfs.ext4 -qF {disk} 16M >/dev/null; mount {disk} /run/srp-mount
        head -c 3M /dev/urandom | tee /run/srp-mount/file | md5sum; umount /run/srp-mount""")
    assert lab["b"].out("debugfs -R 'cat file' /run/luns/0 | md5sum") == digest
    assert a.out(f"""mount {disk} /run/srp-mount && md5sum </run/srp-mount/file
                     umount /run/srp-mount""") == digest


@MIXED
def test_every_size_on_two_channels(a, lun):
    host = log_in(a, lun + ",max_sect=8192,queue_size=16,ch_count=2")
    disk = host.disk()
    queue = f"/sys/block/{disk[5:]}"
    assert a.out(f"ls {queue}/mq").split() == ["0", "1"]
    a.run(f"echo 4096 >{queue}/queue/max_sectors_kb")
    verify(a, disk,
           "--bsrange=512-16k --size=1M --iodepth=16 --cpus_allowed=0",
           "--bsrange=4k-1M --size=8M --iodepth=8 --cpus_allowed=1 --iomem_align=512",
           "--bs=4M --size=8M --iodepth=2 --iomem_align=512")
    requests = a.out(f"""count() {{ awk '{{ print $1 }}' {queue}/stat; }}; before=$(count)
        dd if={disk} of=/dev/null bs=4M count=1 iflag=direct status=none
        echo $(($(count) - before))""")
    assert requests == "1"
    assert a.out(f"cat {queue}/device/iotmo_cnt") == "0x0", "a lost wake-up ends in a timeout"


@MIXED
def test_options_reach_the_scsi_layer(a, lun):
    host = log_in(a, lun + ",queue_size=500,max_cmd_per_lun=9,target_can_queue=3,ch_count=1,"
                  "sg_tablesize=7,max_sect=64,max_it_iu_size=64,tl_retry_count=2,comp_vector=1")
    # ib_srpt gives 128 credits, and one is kept for task management.
    assert host.files("can_queue", "cmd_per_lun", "sg_tablesize", "tl_retry_count",
                      "comp_vector", "ch_count") == ["127", "9", "7", "2", "1", "1"]
    disk = host.disk()
    assert a.out(f"cat /sys/block/{disk[5:]}/queue/max_hw_sectors_kb") == "32"
    verify(a, disk, "--bsrange=512-64k --size=1M --iodepth=8")


@MIXED
def test_login_by_ip_address(a, lab, lun):
    port = "/sys/kernel/config/target/srpt/discovery_auth/rdma_cm_port"
    ids = ",".join(lun.split(",")[:2])
    # ib_srpt names such a session after the address that was called.
    name = lab["b"].ip
    lab["b"].run(f"""set -e; echo 5555 >{port}; cd /sys/kernel/config/target/srpt
        for group in *:*/tpgt_1; do
            mkdir -p $group/acls/{name}/lun_0; ln -s $PWD/$group/lun/lun_0 $group/acls/{name}/lun_0
        done""")
    host = log_in(a, f"{ids},src={a.ip},dest={lab['b'].ip}:5555")
    disk = host.disk()
    a.run(f"""head -c 1M /dev/urandom >/run/srp-data
              dd if=/run/srp-data of={disk} bs=1M oflag=direct status=none""")
    assert lab["b"].out("head -c 1M /run/luns/0 | md5sum") == a.out("md5sum </run/srp-data")
    log_out(a)
    lab["b"].run(f"""set -e; echo 0 >{port}
        for acl in /sys/kernel/config/target/srpt/*/tpgt_1/acls/{name}; do
            rm $acl/lun_0/lun_0; rmdir $acl/lun_0 $acl
        done""")


@MIXED
def test_refusals_are_explained(a, lab, lun):
    def refused(text, error, words):
        with kernel_says(a, words):
            result = a.run(f"cat >{ADD_TARGET}", text.encode(), check=False)
        assert error in result.stderr

    def changed(name, value):
        return re.sub(rf"{name}=\w+", f"{name}={value}", lun)

    invalid, reset = "Invalid argument", "Connection reset"
    refused(lun + ",max_sectors=64", invalid, "there is no option 'max_sectors'")
    refused(lun.replace(",pkey=ffff", ""), invalid, "pkey is missing")
    refused(lun + "\n" + changed("id_ext", 1), invalid, "one target at a time")
    refused(lun + " " * 5000, "too long", "longer than 4095 bytes")
    refused(changed("dgid", "fe80::1234"), "No route to host", "no path to fe80::1234")
    refused(changed("service_id", 1234), reset, "nothing listens there; check service_id")
    refused(changed("ioc_guid", 1234), reset, "check id_ext and ioc_guid")
    refused(f"id_ext=1,ioc_guid=1,dest={lab['b'].ip}:9", reset, "nothing listens there; check dest")
    refused(f"id_ext=1,ioc_guid=1,dest={lab['b'].eth_ip}:9", "No route", "no RDMA device reaches")
    assert a.out("ls /sys/class/srp_host") == ""

    host = log_in(a, lun)
    refused(lun, "File exists", f"already host{host.number}")


@MIXED
def test_each_io_has_a_key_of_its_own(a, lab, lun, tmp_path):
    disk = log_in(a, lun + ",queue_size=4,ch_count=1").disk()
    a.run(f"dd if={disk} of=/dev/null bs=4k count=1 iflag=direct status=none")
    capture = tmp_path / "srp.pcap"
    with lab.fabric.capture(capture):
        a.run(f"""dd if={disk} of=/dev/null bs=1k count=40 iflag=direct status=none
                  dd if=/dev/zero of={disk} bs=12k count=40 oflag=direct status=none""")
    rows = tool(["tshark", "-n", "-r", capture, "-Y", "infiniband.reth", "-T", "fields",
                 "-e", "infiniband.reth.r_key", "-e", "infiniband.reth.dmalen"]).splitlines()
    moved = {}
    for key, length in map(str.split, rows):
        moved[key] = moved.get(key, 0) + int(length)
    assert sorted(moved.values()) == [1024] * 40 + [12288] * 40


@MIXED
def test_doorbells(a, lab, lun):
    disk = log_in(a, lun + ",ch_count=1").disk()

    def per_io(depth, count):
        before = lab.fabric.stats("a")["send_doorbells"]
        a.run(fio_command(disk, f"--rw=randread --bs=4k --iodepth={depth} --number_ios={count}"))
        return (lab.fabric.stats("a")["send_doorbells"] - before) / count

    assert per_io(32, 3000) <= 1
    # One for the registration with the command, one for the invalidation.
    assert per_io(1, 300) == pytest.approx(2, abs=0.1)


@MIXED
def test_resets_under_traffic(a, lun):
    host = log_in(a, lun)
    disk = host.disk()
    with keep_copying(a, disk) as job:
        host.until_busy()
        with kernel_says(a, "reset on LUN 0 done", "host reset", "reconnected"):
            a.run(f"sg_reset --no-esc --device {disk} && sg_reset --no-esc --host {disk}")
        stop_copying(a, job)


@MIXED
def test_io_outlasts_a_pulled_cable(a, lab, lun):
    host = log_in(a, lun)
    # Far longer than the test: the port's return must prompt the reconnect.
    host.set(reconnect_delay=500, fast_io_fail_tmo=400)
    with keep_copying(a, host.disk()) as job:
        host.until_busy()
        lab.fabric.link("a:1", "down")
        host.until_state("blocked")
        lab.fabric.link("a:1", "up")
        host.until_state("running")
        stop_copying(a, job)
    until_active(lab)


@MIXED
def test_a_lost_target_fails_io_and_then_goes(a, lab, lun):
    host = log_in(a, lun)
    disk = host.disk()
    host.set(reconnect_delay=1, fast_io_fail_tmo=0, dev_loss_tmo=5)
    # One process keeps the disk open: opening an offline disk gives another error.
    with a.start(fio_command(disk, "--rw=randwrite --time_based --runtime=100")) as job:
        host.until_busy()
        with kernel_says(a, "the local port went down", "reconnecting to"):
            lab.fabric.link("a:1", "down")
            assert "Input/output error" in job.wait(check=False).stderr
            a.until(f"[ ! -e {host.folder} ]")
    lab.fabric.link("a:1", "up")
    until_active(lab)


@ON_BOTH_KERNELS
def test_what_a_target_may_send(a, scripted, kernel):
    with kernel_says(a, "LUN 0 reports an event: sense key 0x6, ASC 0x3f, ASCQ 0x0e"):
        assert scripted.run(ASK).status == 0
    assert scripted.saw() == ["credit reply 0x1234", "event reply 0x5678"]
    assert scripted.host.files("req_lim", "bad_ius") == [str(8 + 3 + 1), "0"]

    assert scripted.run(GARBAGE).status == 0
    assert scripted.host.files("req_lim", "bad_ius") == ["12", "6"]
    assert "Invalid command operation code" in scripted.run(SHORT).stderr

    with kernel_says(a, "the target logged out: the channel was idle"):
        assert scripted.run(LOG_OUT).status != 0
    scripted.b.until(f"grep login {SCRIPT_LOG}")
    assert scripted.works()


@ON_BOTH_KERNELS
def test_error_handling_escalates(scripted, kernel):
    for script, steps in ((HANG, ["abort obeyed"]),
                          (HANG_ON, ["abort refused", "reset obeyed"]),
                          (HANG_FOR_GOOD, ["abort refused", "reset refused", "login"])):
        assert scripted.run(script, timeout=1).status != 0
        assert scripted.works()
        assert scripted.saw() == steps
    # The response that came after its abort.
    assert scripted.host.files("bad_ius") == ["1"]


@ON_BOTH_KERNELS
def test_a_target_reaches_only_what_it_was_given(a, scripted, kernel):
    for script, name in (STALE_KEY, "stale key"), (OVERRUN, "overrun"), (WRONG_WAY, "wrong way"):
        assert scripted.works()
        assert scripted.run(script).status != 0
        scripted.b.until(f"grep login {SCRIPT_LOG}")
        assert scripted.saw() == [f"{name}: remote access error", "login"]
    assert scripted.works()


@MIXED
def test_a_target_fetches_descriptors_that_do_not_fit(a, lab):
    with scripted_target(lab):
        target = Scripted(a, lab["b"], ",max_sect=8192,cmd_sg_entries=1,allow_ext_sg=1")
        a.run(f"python3 - /dev/bsg/{target.host.number}:0:0:0", READ_4_MIB)
        assert target.saw() == ["login", "list of 3, 1 in the command: success"]


# sg_raw stops at 1 MiB. This fills in a struct sg_io_v4. The buffer starts on a page: the block
# layer joins more than 256 pieces only then, and how many pieces it has is chance.
READ_4_MIB = b"""if True:
    import ctypes, fcntl, mmap, os, struct, sys
    cdb = ctypes.create_string_buffer(bytes([0xc0, 1, 0, 0, 0, 0]))
    data = (ctypes.c_char * (4 << 20)).from_buffer(mmap.mmap(-1, 4 << 20))
    request = bytearray(160)
    struct.pack_into("i8xIQ", request, 0, ord("Q"), 6, ctypes.addressof(cdb))
    struct.pack_into("=I8xQ", request, 68, len(data), ctypes.addressof(data))
    fcntl.ioctl(os.open(sys.argv[1], os.O_RDWR), 0x2285, request)
    assert data.raw == b"".join(bytes([page % 256]) * 4096 for page in range(1024))
"""


@DEBUG
@pytest.mark.slow
def test_unloading_under_traffic(a, lun):
    """An open disk pins the module, so the host goes first, as with any SCSI driver."""
    host = log_in(a, lun + ",queue_size=16,max_sect=8192")
    disk = host.disk()
    load = "--rw=randrw --bsrange=512-256k --iodepth=16 --numjobs=2 --time_based --runtime=100"
    with a.start(fio_command(disk, load)) as job:
        host.until_busy()
        a.run(f"sg_reset --no-esc --device {disk} && sg_reset --no-esc --host {disk}")
        a.run(f"echo 1 >{host.port}/delete")
        assert job.wait(check=False).status != 0
    log_out(a)

    log_in(a, lun + ",queue_size=4").disk()
    a.until("rmmod ib_srp")
    a.run("rmmod ib_fmr_pool")
    assert a.out("ls /sys/class/scsi_device; rdma resource show qp | grep ib_srp || true") == ""


@ON_BOTH_KERNELS
def test_a_software_adapter_renamed_and_removed_under_traffic(a, lab, kernel):
    for node in a, lab["b"]:
        node.run("modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0")
    a.run("rdma dev set rxe0 name soft")
    with scripted_target(lab):
        host = log_in(a, f"id_ext=1,ioc_guid=1,ch_count=1,dest={lab['b'].eth_ip}:5556",
                      "/sys/class/infiniband_srp/srp-soft-1/add_target")
        read = f"sg_raw --cmdset=1 -r 8192 -o /run/srp-data {host.generic()} c0 1 0 0 0 0"
        a.run(read)
        assert a.run("cat /run/srp-data").stdout == "\0" * 4096 + "\1" * 4096
        with a.start(f"sg_turs --low --number=100000 {host.generic()}"):
            host.until_busy()
            a.run("rdma link delete soft")
    assert a.out("ls /sys/class/srp_host") == ""
    lab["b"].run("rdma link delete rxe0")
