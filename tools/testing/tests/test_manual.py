# SPDX-License-Identifier: GPL-2.0
"""Holds the manual against the code: its settings, its links and the messages that it quotes."""
import re

import pytest

from lab.build import product_kbuilds
from lab.cache import CHECKOUT

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]

# The macros whose first argument names a module parameter or a sysfs file.
SETTING = r"^(?:module_param\w*|IGNORED_PARAMETER|static DEVICE_ATTR_\w+|[A-Z]+_FILE)\((\w+)"


def sources(folder):
    return "".join(file.read_text() for file in folder.rglob("*.[ch]") if "kunit" not in file.name)


def prose(page):
    """The page without its blocks of code."""
    return re.sub(r"^```.*?^```|^    [^\n]*", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("kbuild", product_kbuilds(), ids=lambda kbuild: kbuild.parent.name)
def test_parameters_and_sysfs_files_are_on_their_modules_page(kbuild):
    module = re.search(r"^obj-\S+\s*\+=\s*(\w+)\.o", kbuild.read_text(), re.M)[1]
    row = re.search(rf"^\| \[`{module}`\]\(([\w.-]+)", (DOCS / "architecture.md").read_text(), re.M)
    assert row, f"architecture.md does not list {module}"
    described = set(re.findall(r"[`/](\w+)(?=[`=])", (DOCS / row[1]).read_text()))
    assert set(re.findall(SETTING, sources(kbuild.parent), re.M)) - described == set()


def test_links_and_anchors_resolve():
    assert [f"{page.name}: {link}" for page in PAGES
            for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
            if not resolves(page, link)] == []


def test_troubleshooting_quotes_what_the_code_prints():
    code = "".join(sources(CHECKOUT / folder)
                   for folder in ("drivers", "net", "tools/libsdp", "tools/vstat"))
    cells = re.findall(r"^\| (`.*?) \|", prose(DOCS / "troubleshooting.md"), re.M)
    quotes = [quote for cell in cells for quote in re.findall(r"`(.*?)`", cell) if " " in quote]
    assert quotes
    assert [quote for quote in quotes
            if not re.search('[^"\n]*'.join(map(re.escape, quote.split("..."))), code)] == []
