# SPDX-License-Identifier: GPL-2.0
"""Programs on SDP: our own, and stock ones with and without libsdp.so."""
import contextlib
import re

import pytest

from lab.lab import tool
from labs import MIXED
from sdp_nodes import TWO_HOSTS, counters, ib_sdp  # noqa: F401

PRELOAD = "LD_PRELOAD=/opt/lab/libsdp.so LIBSDP_CONFIG_FILE=/tmp/libsdp.conf"
# No busy host may make a client give SDP up.
PATIENT = f"{PRELOAD} LIBSDP_CONNECT_TIMEOUT_MS=60000"
RULES = b"""log min-level 7 destination file /tmp/libsdp.log
use both server * *:*
use both client * *:*
"""
MIB = 1 << 20


def prepare(node):
    node.run("rm -f /tmp/libsdp.log && cat >/tmp/libsdp.conf", RULES)
    return node


@pytest.fixture
def ends(lab, other):
    """A client and a server."""
    return prepare(lab["a"]), prepare(lab[other])


def log(node):
    return node.out("cat /tmp/libsdp.log")


@contextlib.contextmanager
def serving(node, command, port):
    listening = f"grep -E '^ *[^ ]+:{port} .*LISTEN' /proc/net/sdp"
    with node.start(f"exec env {command}"):
        node.until(listening, timeout=120)
        yield
    node.until(f"! {listening} && ! ss -Htln | grep ':{port} '")


@contextlib.contextmanager
def by_sdp(lab, file, port, receiver, at_least):
    """Demands that tshark finds a Hello for the port and Data, and that SDP carried the bytes."""
    before = counters(receiver)["rx_bytes"]
    with lab.fabric.capture(file):
        yield
    assert counters(receiver)["rx_bytes"] - before >= at_least
    fields = tool(["tshark", "-r", file, "-Y", "infiniband_sdp", "-T", "fields",
                   "-e", "infiniband_sdp.bsdh.mid", "-e", "infiniband.cm.req.serviceid"])
    messages = [tuple(int(word, 0) for word in line.split()) for line in fields.splitlines()]
    assert (0x00, 0x10000 + port) in messages and (0xff,) in messages, messages[:20]


@MIXED
def test_sdpconnect(lab):
    a = prepare(lab["a"])
    with serving(a, "sdpconnect server", 5027):
        said = a.out(f"sdpconnect client -n 2 {a.ip} && sdpconnect pingpong -n 9 -s 70001 ::1")
    assert len(re.findall(r"^SDP: .*, verified$", said, re.M)) == 2


@MIXED
def test_with_both_a_server_takes_either_and_a_client_falls_back(lab):
    a, b = prepare(lab["a"]), lab["b"]
    ping = "sdpconnect pingpong --tcp -n 3"
    with serving(a, f"{PRELOAD} sdpconnect server --tcp", 5027):
        a.run(f"{PATIENT} {ping} {a.ip}")
        b.run(f"{ping} {a.ip}")
    with b.start("exec sdpconnect server --tcp"):
        b.until("ss -Htln | grep :5027")
        a.run(f"{PATIENT} {ping} {b.eth_ip} && {PATIENT} {ping} {b.ip}")
    said = log(a)
    assert re.findall(r"accept on \S+ (\w+)", said) == ["SDP", "TCP"]
    assert re.findall(r"connect to \S+ (.*)", said) == [
        "SDP (rule at line 3)", "TCP (rule at line 3), since no InfiniBand port leads there",
        "TCP (rule at line 3), since nothing listens for SDP there"]


# The SDP listener's queue is full, so it stays silent.
SILENT_PEER = """
import ctypes, socket
def sdp():
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, ctypes.CDLL(None).socket(27, 1, 0))
tcp = socket.create_server(("127.0.0.1", 0))
silent, filler = sdp(), sdp()
silent.bind(tcp.getsockname())
silent.listen(0)
filler.connect(tcp.getsockname())
"""
TWICE = """
for _ in range(2):
    socket.create_connection(tcp.getsockname())
"""
CUT_SHORT = """
import errno, os, select, signal, struct, threading, time
def connect(sock):
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
    assert libc.connect(sock.fileno(), address, len(address)) == -1
    print(errno.errorcode[ctypes.get_errno()])
def once_it_waits(act):
    def watch():
        while open(f"/proc/self/task/{os.getpid()}/syscall").read().split()[0] != PPOLL:
            time.sleep(0.01)
        act()
    threading.Thread(target=watch).start()
libc, port, PPOLL = ctypes.CDLL(None, use_errno=True), tcp.getsockname()[1], "271"
signal.signal(signal.SIGUSR1, lambda *_: None)
interrupt = lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
timed, signalled, replaced = (socket.socket() for _ in range(3))
timed.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 50000))
connect(timed)
once_it_waits(interrupt)
connect(signalled)
for sock in timed, signalled:
    assert select.select([], [sock], []) and sock.getpeername() == tcp.getsockname()
once_it_waits(lambda: (os.dup2(0, replaced.fileno()), silent.accept()))
connect(replaced)
assert os.path.sameopenfile(0, replaced.fileno())
"""


@MIXED
def test_a_silent_peer_is_waited_for_once(lab):
    a = prepare(lab["a"])
    a.run("sed -i 's/both server/tcp server/' /tmp/libsdp.conf")
    a.run(f"{PRELOAD} python3", (SILENT_PEER + TWICE).encode())
    assert re.findall("since (.*)", log(a)) == ["SDP got no answer in time",
                                                "SDP got no answer a moment ago"]


@MIXED
def test_the_wait_for_a_silent_peer_can_be_cut_short(lab):
    a = prepare(lab["a"])
    a.run("sed -i 's/both server/tcp server/' /tmp/libsdp.conf")
    said = a.run(f"{PATIENT} python3", (SILENT_PEER + CUT_SHORT).encode()).stdout
    assert said.split() == ["EINPROGRESS", "EINTR", "EBADF"]


@TWO_HOSTS
@pytest.mark.slow
def test_qperf(lab, ends, tmp_path):
    client, server = ends
    with server.start("exec qperf"):
        server.until("ss -Htln | grep :19765")
        with by_sdp(lab, tmp_path / "qperf.pcap", 5028, server, 65536):
            said = client.out(f"qperf {server.ip} -t 1 -to 60 -ip 5028 -m 16384 sdp_bw sdp_lat")
        assert "latency" in server.out("qperf ::1 -t 1 -to 60 sdp_lat")
    assert re.search(r"sdp_bw:\s+bw\s+=\s+[1-9].*sdp_lat:\s+latency\s+=\s+[1-9]", said, re.S), said


@TWO_HOSTS
@pytest.mark.slow
def test_iperf3(lab, ends, tmp_path):
    client, server = ends
    with serving(server, f"{PRELOAD} iperf3 --server", 5201), \
            by_sdp(lab, tmp_path / "iperf3.pcap", 5201, server, 2 * MIB):
        said = client.out(f"{PATIENT} iperf3 --client {server.ip} --parallel 2 --bytes 8M")
    assert "iperf Done" in said and ": TCP" not in log(client)


@TWO_HOSTS
@pytest.mark.slow
def test_openssh(lab, ends, tmp_path):
    client, server = ends
    key = client.out("cd /tmp && rm -f key && ssh-keygen -q -t ed25519 -N '' -f key && cat key.pub")
    server.run("cd /run && mkdir -p sshd && cat >client_key && rm -f host_key && "
               "ssh-keygen -q -t ed25519 -N '' -f host_key", key.encode())
    digest = client.out("head -c 2M /dev/urandom | tee /tmp/data | md5sum")
    with serving(server, f"{PRELOAD} /usr/sbin/sshd -D -f /dev/null -h /run/host_key "
                 "-o AuthorizedKeysFile=/run/client_key -o UsePAM=no -o StrictModes=no", 22), \
            by_sdp(lab, tmp_path / "ssh.pcap", 22, server, 2 * MIB):
        assert digest == client.out(f"{PATIENT} ssh -i /tmp/key -o StrictHostKeyChecking=no "
                                    f"-o UserKnownHostsFile=/dev/null -o BatchMode=yes {server.ip} "
                                    "md5sum </tmp/data")


NGINX = b"""
daemon off; user root; worker_processes 2; pid /tmp/nginx.pid; error_log /tmp/nginx.log error;
events { }
http {
    access_log off; sendfile on; tcp_nopush on;
    server { listen 8080; root /tmp/site; location /via/ { proxy_pass http://127.0.0.1:8080/; } }
}
"""


@TWO_HOSTS
def test_nginx_with_sendfile_and_as_a_proxy(lab, ends, tmp_path):
    client, server = ends
    server.run("cat >/tmp/nginx.conf; mkdir -p /tmp/site; : >/tmp/nginx.log", NGINX)
    digest = server.out("head -c 3M /dev/urandom | tee /tmp/site/data | md5sum")

    def fetch(path, environment):
        return client.out(f"printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' | {environment} "
                          f"socat -,ignoreeof TCP:{server.ip}:8080 | tail -c 3M | md5sum")

    with serving(server, f"{PATIENT} nginx -c /tmp/nginx.conf", 8080):
        with by_sdp(lab, tmp_path / "nginx.pcap", 8080, client, 3 * MIB):
            assert fetch("/data", PATIENT) == digest
        before = counters(server)["rx_bytes"]
        assert fetch("/via/data", "") == digest
        assert counters(server)["rx_bytes"] - before >= 3 * MIB
    assert server.out("cat /tmp/nginx.log") == ""


@TWO_HOSTS
@pytest.mark.slow
def test_redis(lab, ends, tmp_path):
    client, server = ends
    digest = client.out("head -c 1M /dev/urandom | tee /tmp/data | md5sum")
    cli = f"redis-cli -h {server.ip}"
    with serving(server, f"{PRELOAD} redis-server --protected-mode no --save '' --dir /tmp", 6379):
        with by_sdp(lab, tmp_path / "redis.pcap", 6379, server, MIB):
            client.run(f"{PATIENT} {cli} -x set key </tmp/data")
            client.run(f"{PATIENT} redis-benchmark -h {server.ip} -t incr -c 10 -n 500 -q")
        assert client.out(f"{PATIENT} {cli} get key | head -c 1M | md5sum") == digest
        assert client.out(f"{cli} get counter:__rand_int__") == "500"
    assert ": TCP" not in log(client)


JAVA = """
import java.net.*;
import java.nio.channels.*;
import java.util.*;

public class Echo {
    public static void main(String[] args) throws Exception {
        InetSocketAddress address = new InetSocketAddress(args[1], 5029);
        if (args[0].equals("server")) {
            Socket served = ServerSocketChannel.open().bind(address).accept().socket();
            served.getOutputStream().write(served.getInputStream().readAllBytes());
            served.close();
            return;
        }
        byte[] data = new byte[1 << 20];
        new Random(1).nextBytes(data);
        Socket socket = new Socket();
        socket.connect(address);
        socket.getOutputStream().write(data);
        socket.shutdownOutput();
        System.out.println(Arrays.equals(data, socket.getInputStream().readAllBytes()));
    }
}
"""


@TWO_HOSTS
@pytest.mark.slow
def test_openjdk(lab, ends, tmp_path):
    client, server = ends
    (tmp_path / "Echo.java").write_text(JAVA)
    tool(["javac", "-d", tmp_path, tmp_path / "Echo.java"])
    for node in ends:
        node.run("cat >/tmp/Echo.class; printf 'bind * 5029\\nconnect 192.0.2.0/24 *\\n' >/tmp/jdk",
                 (tmp_path / "Echo.class").read_bytes())
    java = ("java -Xint -XX:+UseSerialGC -Dcom.sun.sdp.conf=/tmp/jdk "
            "-Djava.net.preferIPv4Stack=true -cp /tmp Echo")
    with serving(server, f"{java} server {server.ip}", 5029), \
            by_sdp(lab, tmp_path / "java.pcap", 5029, server, MIB):
        assert client.out(f"{java} client {server.ip}") == "true"
