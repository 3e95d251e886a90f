# SPDX-License-Identifier: GPL-2.0
"""The iblab command."""
import argparse
import contextlib
import functools
import os
import re
import shlex
import signal
import subprocess
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from pathlib import Path

from . import build, faults, frames, kernels, packages, root, topology
from .lab import RUN, Lab, is_up
from .node import Node
from .overview import Overview, census
from .report import LabError, say
from .spec import CARDS, STACKS, Options

Arguments = argparse.Namespace


def _boot(args: Arguments, wait: bool) -> Lab:
    options = Options(args.kernel, args.append, args.bare, args.dkms, args.deb, tuple(args.count),
                      iommu=args.iommu, high_bars=args.high_bars,
                      topology=args.topology, places=tuple(args.place),
                      packages=tuple(args.package), share=args.share)
    return Lab.up(args.nodes, options, wait)


def _verdict(lab: Lab) -> int:
    problems = lab.down()
    for problem in problems:
        say(problem)
    return 1 if problems else 0


def up(args: Arguments) -> None:
    """boot guests on an emulated fabric"""
    lab = _boot(args, wait=False)
    lab.detach()
    say(f"up; get a shell with ./iblab shell {lab.nodes[0].name}, and end with ./iblab down")


def run(args: Arguments) -> int:
    """wait for the machine's lab to be free, boot, run the shell script after --, and end"""
    if not args.script:
        raise LabError("give the script after --, as in: "
                       "./iblab run a=none:intree -- './iblab exec a uname'")
    with _boot(args, wait=True) as lab:
        status = subprocess.call(" ".join(args.script), shell=True)
        return max(abs(status), _verdict(lab))


def down(_: Arguments) -> int:
    """end the lab; fails after a model violation or a kernel warning"""
    if is_up():
        return _verdict(Lab())
    say("no lab is running")
    return 0


def _write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data):]


def _attach(node: Node, command: str, on_tty: bool) -> int:
    stdin = iter(functools.partial(os.read, 0, frames.CHUNK), b"")
    with contextlib.closing(node.session(command, stdin, on_tty)) as session:
        return session.wait(functools.partial(_write_all, 1), functools.partial(_write_all, 2))


def execute(args: Arguments) -> int:
    """run a command in a guest with sh -c, as root"""
    words = args.command
    if not words:
        raise LabError(f"give a command, or use ./iblab shell {args.node}")
    return _attach(Lab()[args.node], " ".join(words), on_tty=False)


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    saved = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, saved)


def shell(args: Arguments) -> int:
    """get a root shell in a guest"""
    node = Lab()[args.node]
    if not os.isatty(0):
        return _attach(node, "exec bash", on_tty=False)
    columns, rows = os.get_terminal_size(0)
    term = shlex.quote(os.environ.get("TERM", "dumb"))
    with _raw_terminal():
        return _attach(node, f"stty rows {rows} cols {columns}; cd; TERM={term} exec bash",
                       on_tty=True)


def console(args: Arguments) -> None:
    """print a guest's kernel console, also after the lab has ended"""
    for path in RUN.glob("*.console"):
        if path.stem == args.node:
            return _write_all(1, path.read_bytes())
    raise LabError(f"the last lab had no node {args.node!r}")


def lun(args: Arguments) -> None:
    """serve a scratch LUN with ib_srpt, and print its add_target string"""
    print(Lab().serve_lun(args.node, args.size))


def _port(lab: Lab, word: str) -> str:
    """NODE or NODE:PORT as the emulator has it. A description may hold colons too."""
    match = re.fullmatch(r"(.*)(:\d+)", word)
    if not match or lab.topology.find(word):
        return lab.locate(word)
    return lab.locate(match[1]) + match[2]


def link(args: Arguments) -> None:
    """pull or plug a node's cables, or one of them"""
    lab = Lab()
    lab.fabric.link(_port(lab, args.end), args.state)


def fault(args: Arguments) -> None:
    """make the fabric, a card or a machine misbehave"""
    for line in Lab().fault(" ".join(args.words)):
        print(line)


def capture(args: Arguments) -> None:
    """write the fabric's packets to a file that tshark reads"""
    lab = Lab()
    if args.file == "stop":
        lab.fabric.ask("capture stop")
    elif args.subnet:
        port = _port(lab, args.subnet)
        cabled = (name for name in lab.fabric.ports() if name.startswith(f"{port}:"))
        lab.fabric.start_capture(Path(args.file), next(cabled, port))
    else:
        lab.fabric.start_capture(Path(args.file))


def stats(args: Arguments) -> None:
    """print a card's counts of doorbells, interrupts and commands"""
    lab = Lab()
    for key, count in lab.fabric.stats(lab.locate(args.node)).items():
        print(key, count)


def status(args: Arguments) -> None:
    """show the nodes, the subnets and the links that are not Active"""
    lab = Lab()
    if args.dot:
        return print(*Overview(lab).dot(), sep="\n")
    print(*Overview(lab).lines(), sep="\n")
    for problem in lab.new_problems():
        print(problem)
    print(f"logs: {RUN}")


def check_topology(args: Arguments) -> None:
    """check a file for --topology, and boot nothing"""
    fabric = topology.parse(topology.read(args.file), args.file)
    for number, ends in enumerate(fabric.subnets, 1):
        print(f"subnet {number}: {census(fabric, ends)}")


def tool(args: Arguments) -> int:
    """run a program of the lab's Debian root, such as tshark, in the present folder"""
    return subprocess.call(root.inside(args.command, packages.layers(args.package),
                                       cwd=root.host_path(".")))


def build_part(args: Arguments) -> None:
    """build the work tree's modules or its emulator, and boot nothing"""
    if args.part == "emulator":
        print(build.emulator())
    else:
        print(build.modules(kernels.get(args.kernel), ["C=1"]), end="")


def _add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=kernels.NAMES, default=kernels.DEFAULT)


def _add_packages(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--package", action="extend", default=[], metavar="NAME[,NAME...]",
                        type=lambda names: names.split(","),
                        help="add packages of Debian 13, or .deb files, to the lab's root")


def _add_boot_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("nodes", nargs="+", metavar="NAME=CARD:STACK[:KERNEL]",
                        help=f"cards: {', '.join(CARDS)}; stacks: {', '.join(STACKS)}")
    _add_kernel(parser)
    parser.add_argument("--dkms", action="store_true",
                        help="install LinOF with dkms instead of building it incrementally")
    parser.add_argument("--deb", action="store_true",
                        help="install LinOF from the packages that make deb builds")
    parser.add_argument("--bare", action="store_true",
                        help="load no RDMA module, and start no subnet manager")
    parser.add_argument("--append", default="", metavar="WORDS",
                        help="add to the kernels' command lines")
    parser.add_argument("--iommu", action="store_true", help="put the cards behind an IOMMU")
    parser.add_argument("--high-bars", action="store_true", help="put the cards' BARs above 4 GiB")
    parser.add_argument("--count", action="append", default=[], metavar="NAME",
                        help="give the node one processor, and count its instructions")
    parser.add_argument("--topology", default="", metavar="FILE",
                        help="build the fabric that ibnetdiscover printed, or an example: "
                             f"{', '.join(topology.examples())}, fat-tree:NODES")
    parser.add_argument("--place", action="append", default=[], metavar="NAME=WHERE",
                        help="put the node in the place of the Ca with that description or GUID")
    _add_packages(parser)
    parser.add_argument("--share", default="", metavar="FOLDER",
                        help="let the guests read and write the folder, as /share")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="iblab", description="Runs QEMU guests on an emulated "
                                     "InfiniBand fabric. See docs/lab.md.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: Callable[[Arguments], int | None], *plain: str,
            epilog: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=handler.__doc__, description=handler.__doc__,
                                      epilog=epilog,
                                      formatter_class=argparse.RawDescriptionHelpFormatter)
        command.set_defaults(handler=handler)
        for argument in plain:
            command.add_argument(argument)
        return command

    _add_boot_arguments(add("up", up))
    _add_boot_arguments(add("run", run))
    add("exec", execute, "node").add_argument("command", nargs=argparse.REMAINDER)
    add("shell", shell, "node")
    add("console", console, "node")
    add("lun", lun, "node", "size")
    pull = add("link", link)
    pull.add_argument("end", metavar="NODE[:PORT]")
    pull.add_argument("state", choices=["down", "up"], type=str.lower)
    add("fault", fault, epilog=faults.HELP).add_argument("words", nargs="+", metavar="FAULT")
    record = add("capture", capture)
    record.add_argument("file", metavar="FILE|stop")
    record.add_argument("--subnet", metavar="NODE[:PORT]", help="only the packets of its subnet")
    add("stats", stats, "node")
    add("status", status).add_argument("--dot", action="store_true",
                                       help="draw the fabric, in Graphviz's language")
    add("topology", check_topology, "file")
    add("down", down)
    program = add("tool", tool)
    _add_packages(program)
    program.add_argument("command", nargs=argparse.REMAINDER)
    make = add("build", build_part)
    make.add_argument("part", choices=["modules", "emulator"])
    _add_kernel(make)
    return parser


def _parse(words: list[str]) -> Arguments:
    if words[:1] == ["run"] and "--" in words:
        split = words.index("--")
        return _parser().parse_args(words[:split], Arguments(script=words[split + 1:]))
    return _parser().parse_args(words, Arguments(script=[]))


def guarded(work: Callable[[], int | None]) -> int:
    """Runs a program's main job, and turns its failures into words and an exit status."""
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        root.check_privilege()
        return work() or 0
    except LabError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE


def main() -> int:
    args = _parse(sys.argv[1:])
    return guarded(lambda: args.handler(args))
