# SPDX-License-Identifier: GPL-2.0
"""LinOF's Debian packages, built by `make deb` in the lab's root and installed there by dpkg."""
import functools
import shlex
from collections.abc import Sequence
from pathlib import Path

from . import layers, packages
from .cache import CHECKOUT, files_below
from .kernels import Kernel

NAMES = ["linof-dev", "linof-dkms", "linof-tools"]
BUILDERS = ["build-essential", "debhelper", "dh-dkms", "dpkg-dev", "lintian"]


@functools.cache
def folder() -> Path:
    """Holds the .deb files and their .changes file."""
    names = (CHECKOUT / "debian/sources").read_text().split()
    inputs = files_below(*(path for name in names for path in sorted(CHECKOUT.glob(name))))
    return layers.make("debs", "building LinOF's packages", ["make", "deb", "DIST=/dist"],
                       packages.layers(BUILDERS), inputs).upper / "dist"


def files() -> list[Path]:
    return [file for name in NAMES for file in folder().glob(f"{name}_*.deb")]


def install(name: str, below: Sequence[Path], modules: str = "") -> layers.Layer:
    """Installs all three. `modules` is the text of /etc/linof/modules.conf, if there is one."""
    choose = f"mkdir /etc/linof; echo {shlex.quote(modules)} >/etc/linof/modules.conf\n"
    script = (choose if modules else "") + shlex.join(["dpkg", "--install", *map(str, files())])
    return layers.administer(name, f"installing LinOF's packages ({name})", script, below, files())


@functools.cache
def installed(kernel: Kernel) -> layers.Layer:
    """Lies over kernel.layer, and has the modules that dkms built for that kernel."""
    return install(f"deb-{kernel.name}", [kernel.layer])
