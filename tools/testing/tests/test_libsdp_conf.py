# SPDX-License-Identifier: GPL-2.0
"""How libsdp.so reads its rules. No guest is needed: the log says what each connect would use."""
import re

import pytest

from lab import build, root
from lab.cache import CHECKOUT
from lab.lab import tool

RULES = """\
log min-level 7
use tcp  client other      *:*
use sdp  server *          *:*
use tcp  client sdp?on*    192.0.2.0/25:80-90   # a comment
use sdp  connect *         192.0.2.200:*
use tcp  client *          2001:db8::/33:443
use sdp  client *          [2001:db8::1]:7
use both client *          *:9
"""

PEERS = {"192.0.2.127 80": ("tcp", 4), "::ffff:192.0.2.1 90": ("tcp", 4),
         "192.0.2.128 80": ("both", None), "192.0.2.1 91": ("both", None),
         "192.0.2.200 65535": ("sdp", 5), "2001:db8:7fff::1 443": ("tcp", 6),
         "2001:db8:8000::1 443": ("both", None), "2001:db8::1 7": ("sdp", 7),
         "192.0.2.1 9": ("both", 8)}


@pytest.fixture
def connect(tmp_path):
    """Returns what is printed as a program connects to the peers. Its namespace has no routes."""
    def run(rules, peers=("192.0.2.1 1",), before="", after=""):
        file = tmp_path / "libsdp.conf"
        file.write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        programs = build.programs()
        calls = "".join(f"LD_PRELOAD={programs}/libsdp.so $AS {programs}/sdpconnect client -t "
                        f"{peer}\n" for peer in peers)
        return tool(["sh", "-c", f"exec 2>&1; cp {root.host_path(file)} /tmp/rules\n"
                     f"export LIBSDP_CONFIG_FILE=/tmp/rules\n{before}\n{calls}{after}\ntrue"])
    return run


def choices(log):
    return [("sdp" if used.startswith("SDP") else "both" if since else "tcp",
             int(why.split()[-1]) if why.startswith("rule at") else None)
            for used, why, since in re.findall(r"connect to \S+: (.*?) \((.*?)\)(, since)?", log)]


@pytest.mark.parametrize("rules", [
    RULES, RULES.replace("\n", "\r\n"), RULES.replace("\n", "\r"), RULES.replace(" ", "\t"),
    "\ufeff" + RULES.rstrip(), RULES.upper().replace("SDP?ON", "sdp?on"),
    RULES.replace(":80-90", " : 80 - 90").replace("sdp?on*", '"sdp?on*"'),
], ids=["clean", "crlf", "cr", "tabs", "bom", "upper", "spaced"])
def test_the_first_matching_rule_decides(connect, rules):
    log = connect(rules, PEERS)
    assert choices(log) == list(PEERS.values()) and "ignored" not in log


BAD_LINES = {
    "usr sdp client * *:*": "expected use or log, not 'usr'",
    "use udp client * *:*": "expected sdp, tcp or both, not 'udp'",
    "use sdp": "server or client is missing",
    "use sdp client /bin/x *:*": "without its folder",
    "use sdp client *:*": "ADDRESS:PORTS after the program is missing",
    "use sdp client * 192.0.2.1": "expected ADDRESS:PORTS",
    "use sdp client * host:1": "an IP address or *, not 'host'",
    "use sdp client * 192.0.2:1": "an IP address",
    "use sdp client * 192.0.2.0/33:1": "up to 32, not '33'",
    "use sdp client * ::/129:1": "up to 128",
    "use sdp client * *:0": "from 1 to 65535, not '0'",
    "use sdp client * *:4294967297": "from 1 to 65535",
    "use sdp client * *:1-": "a port from 1 to 65535 is missing",
    "use sdp client * *:9-1": "not below the first",
    "use sdp client * *:1 2": "not '1 2'",
    "log min-level 10": "from 1 to 9",
    "log min-level 9 destination printer": "stderr, syslog or file",
    "log destination file ../x": "plain name or absolute path",
    "%n%s\x1b[2J": "not '%n%s?[2J'",
}


def test_a_bad_line_is_reported_and_ignored(connect):
    log = connect("log min-level 7\n" + "\n".join(BAD_LINES))
    for number, message in enumerate(BAD_LINES.values(), 2):
        assert re.search(f"/tmp/rules:{number}: .*{re.escape(message)}", log)
    assert choices(log) == [("both", None)]


def test_without_rules(connect):
    assert choices(connect("log min-level 7")) == [("sdp", None)]
    for variable in "SIMPLE_LIBSDP", "ALWAYS_USE_SDP":
        log = connect("nonsense", before=f"export {variable}=")
        assert "SDP only (the environment says so)" in log and "nonsense" not in log


def test_a_file_that_cannot_be_read_means_tcp(connect):
    for rules, before, cause in [(RULES.encode("utf-16"), "", "not UTF-16"),
                                 ("#" * (2**20 + 1), "", "larger than 1 MiB"),
                                 ("", "rm /tmp/rules", "No such file")]:
        assert re.search(f"cannot read /tmp/rules: .*{cause}.*using TCP",
                         connect(rules, before=before))


def test_levels_and_files_of_the_log(connect):
    rules = "use tcp client * *:2\nuse tcp client * *:1\nlog destination file x.log min-level "
    for level, lines in (9, 0), (7, 1), (4, 2), (3, 3):
        assert connect(f"{rules}{level}", after="cat /var/log/x.log").count("libsdp: ") == lines
    assert "TCP (rule at line 2)" in connect(f"{rules}7", before="AS='setpriv --reuid=9'",
                                             after="cat /tmp/x.log.9/log").splitlines()[-1]
    log = connect(f"{rules}7", before="ln -s /tmp/victim /var/log/x.log", after="ls /tmp/victim")
    assert "cannot log to x.log" in log and "No such file" in log and "TCP (rule at line 2)" in log


def test_the_sample_file_is_good(connect):
    log = connect((CHECKOUT / "tools/libsdp/libsdp.conf").read_text(),
                  after="cat /var/log/libsdp.log")
    assert [transport for transport, _ in choices(log)] == ["both"] and "ignored" not in log
