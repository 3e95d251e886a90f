# SPDX-License-Identifier: GPL-2.0
"""ib_srp on one path, with a target that allows less or falls silent, or a card that fails."""
import contextlib
import re

import srp_rig
from cards import ADDRESS, driver, rejoin, restarted
from labs import SLOW_ON_BOTH_KERNELS
from srp_rig import (
    ADD_TARGET, ALL_CHANNELS, FILL, Host, ONE_CHANNEL, ON_BOTH_KERNELS, STARVE, Scripted, set_keys,
    kernel_says, log_in, log_out, scripted_target, until_active, verify)

a, scripted = srp_rig.a, srp_rig.scripted  # fixtures


@ON_BOTH_KERNELS
def test_requests_shrink_to_what_the_target_takes(a, lab, lun, kernel):
    logged = lab["b"].mark_log()
    a.run("echo 32768 >/sys/module/ib_srp/parameters/max_imm_data")
    try:
        disk = log_in(a, lun + ",ch_count=2,queue_size=8").disk()
    finally:
        a.run("echo 8192 >/sys/module/ib_srp/parameters/max_imm_data")
    # The second channel asks for what the first was granted.
    limit = lab["b"].out("cat /sys/module/ib_srpt/parameters/srp_max_req_size")
    assert re.findall(r"it_iu_len (\d+)", logged()) == ["32836", "16452", "8260", limit]
    verify(a, disk, "--bsrange=4k-32k --size=512k --iodepth=4")


@ON_BOTH_KERNELS
def test_each_login_takes_as_many_channels_as_it_gets(a, lab, kernel):
    def log_in_again(script):
        assert target.run(script).status == 0
        a.run(f"sg_reset --no-esc --host {target.device}")
        return target.host.files("ch_count"), target.saw()

    def both_queues_work():
        """The tags of the two queues collide when one channel carries both."""
        a.run(f"""for cpu in 0 0 1 1; do
                      taskset -c $cpu sg_turs --low --number=100 {target.device} & jobs="$jobs $!"
                  done
                  for job in $jobs; do wait $job || exit 1; done""")
        assert target.host.files("bad_ius") == ["0"]

    with scripted_target(lab):
        target = Scripted(a, lab["b"], ",ch_count=2,queue_size=4")
        assert target.saw() == ["login", "login"]
        with kernel_says(a, "using 1 of 2 channels"):
            assert log_in_again(ONE_CHANNEL) == (["1"], ["login", "channel refused"])
        both_queues_work()
        assert log_in_again(ALL_CHANNELS) == (["2"], ["login", "login"])
        both_queues_work()

        assert target.run(ONE_CHANNEL).status == 0
        log_out(a)
        target = Scripted(a, lab["b"], ",ch_count=2")
        assert target.host.files("ch_count") == ["1"] and target.works()


@SLOW_ON_BOTH_KERNELS
def test_a_target_that_withholds_credits_gets_a_new_login(a, scripted, kernel):
    assert scripted.run(STARVE).status == 0
    assert scripted.host.files("req_lim") == ["1"]
    with kernel_says(a, "the target grants no more credits"):
        assert scripted.run(FILL, timeout=2).status == 0
    assert scripted.saw() == ["login"]


@contextlib.contextmanager
def stopped(target):
    """Its card still acknowledges each packet, so only time can tell."""
    target.b.run("kill -STOP $(pidof srp_script_target)")
    try:
        yield
    finally:
        target.b.run("kill -CONT $(pidof srp_script_target)")


def times(log, phrase):
    return [float(time) for time in re.findall(rf"^\[ *([\d.]+)\].*{phrase}", log, re.MULTILINE)]


@contextlib.contextmanager
def timers_hold(host, **timeouts):
    """Each acts after its time, and no login that goes unanswered keeps it waiting for long."""
    effects = {"fast_io_fail_tmo": f"! grep -qxE 'running|blocked' {host.port}/state",
               "dev_loss_tmo": f"[ ! -e {host.folder} ]"}
    host.set(**timeouts)
    logged = host.node.mark_log()
    with host.node.start("\n".join(
            f"until {effects[name]}; do sleep 0.1; done; echo '<7>{name} acted' >/dev/kmsg"
            for name in timeouts)) as watcher:
        yield logged
        watcher.wait()
    log = logged()
    lost = times(log, "channel . failed")[0]
    for name, seconds in timeouts.items():
        acted, = times(log, f"{name} acted")
        print(f"{name}={seconds} acted after {acted - lost:.1f} s")
        assert seconds <= acted - lost < seconds + 5
    assert "Device offlined" not in log


@SLOW_ON_BOTH_KERNELS
def test_one_unanswered_abort_ends_the_wait_of_all_commands(a, scripted, kernel):
    with stopped(scripted), timers_hold(scripted.host, fast_io_fail_tmo=2, dev_loss_tmo=6) as log:
        a.run(f"for _ in 1 2 3 4; do sg_raw -t 2 {scripted.device} 0 0 0 0 0 0 & done; wait")
    assert len(times(log(), "abort on LUN 0 got no answer")) == 1
    assert "the target has fallen silent" in log()


@SLOW_ON_BOTH_KERNELS
def test_a_host_reset_that_fails_keeps_to_the_timers(a, scripted, kernel):
    host = scripted.host
    reset = f"sg_reset --no-esc --host {scripted.device}"
    with stopped(scripted), timers_hold(host, fast_io_fail_tmo=3, dev_loss_tmo=6) as log:
        assert a.run(reset, check=False).status != 0
        assert "fast_io_fail_tmo expired" in log()


@SLOW_ON_BOTH_KERNELS
def test_a_silent_subnet_manager_does_not_delay_the_timers(a, lab, lun, kernel):
    host = log_in(a, lun + ",ch_count=1,queue_size=4")
    disk = host.disk()
    lab["b"].run("kill -STOP $(cat /run/opensm.pid)")
    try:
        with timers_hold(host, fast_io_fail_tmo=1, dev_loss_tmo=4) as log:
            assert a.run(f"sg_reset --no-esc --host {disk}", check=False).status != 0
    finally:
        lab["b"].run("kill -CONT $(cat /run/opensm.pid)")
    assert "the subnet manager does not answer" in log()


@SLOW_ON_BOTH_KERNELS
def test_a_host_can_be_deleted_during_a_reset(a, scripted, kernel):
    with stopped(scripted), a.start(f"sg_reset --device {scripted.device}") as job:
        a.until(f"[ $(cat {scripted.host.folder}/req_lim) = 7 ]")
        log_out(a)
        assert job.wait(check=False).status != 0


@SLOW_ON_BOTH_KERNELS
def test_logins_are_tried_every_reconnect_delay(a, scripted, kernel):
    scripted.host.set(reconnect_delay=2)
    with timers_hold(scripted.host, fast_io_fail_tmo=1) as log:
        scripted.b.run("kill $(pidof srp_script_target)")
        a.until(f"[ $(cat {scripted.host.port}/failed_reconnects) -ge 3 ]")
    moments = times(log(), "channel . failed") + times(log(), "reconnect attempt")[:3]
    pauses = [later - earlier for earlier, later in zip(moments, moments[1:])]
    print("seconds between logins:", *(f"{pause:.1f}" for pause in pauses))
    assert len(pauses) == 3 and all(1.99 <= pause < 7 for pause in pauses)
    assert scripted.run(FILL).status != 0
    with scripted.b.start("exec srp_script_target 5556"):
        assert scripted.works()
        log_out(a)


@SLOW_ON_BOTH_KERNELS
def test_a_file_system_outlasts_a_fatal_card_error(a, lab, lun, kernel):
    """On FMR, whose provider goes with the card; the multipath tests have work requests."""
    set_keys(a, prefer_fmr=True)
    host = log_in(a, lun + ",queue_size=8")
    set_keys(a, prefer_fmr=False)
    host.set(fast_io_fail_tmo=100)
    disk = host.disk()
    a.run(f"""set -e; mkdir -p /run/srp-mount; rm -f /run/srp-stop /run/srp-data
              mkfs.ext4 -qF {disk} 32M >/dev/null; mount {disk} /run/srp-mount""")
    append = """set -e; until [ -e /run/srp-stop ]; do
            head -c 16k /dev/urandom | tee -a /run/srp-data >>/run/srp-mount/file
            sync /run/srp-mount/file; sleep 0.1
        done"""
    with a.start(append) as job:
        a.until("[ -s /run/srp-data ]")
        with restarted(lab, a) as log:
            lab.fault("fatal a")
        host.until_state("running")
        a.run("touch /run/srp-stop")
        job.wait()
    a.run("umount /run/srp-mount")
    assert "reconnected" in log() and "I/O error" not in log()
    assert a.out("ls /sys/kernel/debug/ib_fmr_pool") != ""
    assert lab["b"].out("debugfs -R 'cat file' /run/luns/0 | md5sum") == a.out(
        "md5sum </run/srp-data")


@SLOW_ON_BOTH_KERNELS
def test_hosts_can_leave_after_a_fatal_error_that_lasts(a, lab, lun, kernel):
    """One at dev_loss_tmo, and the other with the card's driver."""
    def refusals():
        return lab.fabric.stats("a").get("fault_commands", 0)

    hosts = []
    for number in 1, 2:
        a.run(f"echo {lun},ch_count=1,queue_size=4,initiator_ext={number} >{ADD_TARGET}")
        hosts.append(Host.last(a))
        hosts[-1].disk()
    hosts[0].set(fast_io_fail_tmo=0, dev_loss_tmo=1)

    refuse, before = "fail-command a 1 INIT_HCA", refusals()
    lab.fault(refuse)
    lab.fault("fatal a")
    for count in 1, 2:
        lab.wait_for("a failed start", lambda: refusals() >= before + count)
        lab.fault(refuse)
    a.until(f"[ ! -e {hosts[0].folder} ]")
    folder = f"/sys/bus/pci/drivers/{driver(a)}"
    a.run(f"""set -e; [ -z "$(ls /sys/class/infiniband)" ]; [ -e {hosts[1].folder} ]
              echo {ADDRESS} >{folder}/unbind; [ ! -e {hosts[1].folder} ]""")
    lab.fault("clear")
    a.run(f"echo {ADDRESS} >{folder}/bind")
    rejoin(lab, a)
    until_active(lab)
