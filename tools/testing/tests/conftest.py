# SPDX-License-Identifier: GPL-2.0
"""Gives each test the lab that its `lab` mark names, and judges the lab after it.

Tests with equal marks run one after another in the same guests, so a test leaves the lab as it
found it. After a failure the next test gets new guests.
"""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import lint
from lab import gcov
from lab.lab import Lab
from lab.spec import Options

pytest.register_assert_rewrite("infinihost_rig", "ipoib_rig", "rdmap_rig", "sa_rig", "srp_rig",
                               "verbs_rig")


class SharedLab:
    def __init__(self):
        self.wanted = self.lab = self.lun = None

    def get(self, mark):
        if self.wanted != wanted(mark):
            self.end()
            self.lab = Lab.up(mark.args[0].split(), Options(**mark.kwargs))
            self.wanted = wanted(mark)
        return self.lab

    def end(self):
        if self.lab:
            with self.lab:
                gcov.gather(self.lab.nodes)
        self.wanted = self.lab = self.lun = None


shared = SharedLab()


def wanted(mark):
    return (mark.args, mark.kwargs) if mark else None


def lab_of(item):
    return wanted(item.get_closest_marker("lab"))


@pytest.fixture
def lab(request):
    return shared.get(request.node.get_closest_marker("lab"))


@pytest.fixture
def lun(lab):
    """The add_target string of a LUN of 64 MiB on node b, which tests share."""
    shared.lun = shared.lun or lab.serve_lun("b", "64M")
    return shared.lun


@pytest.fixture
def no_lab():
    """For a test that runs ./iblab itself."""
    shared.end()


def linter_of(item):
    return item.callspec.params.get("linter") if hasattr(item, "callspec") else None


@pytest.fixture(scope="session", autouse=True)
def linting(request):
    """The linters' findings to come. They use the processor time that the labs leave."""
    pool = ThreadPoolExecutor(1, initializer=os.sched_setscheduler,
                              initargs=(0, os.SCHED_IDLE, os.sched_param(0)))
    yield {linter: pool.submit(linter, lint.checkout_files())
           for linter in map(linter_of, request.session.items) if linter}
    pool.shutdown(cancel_futures=True)


def pytest_collection_modifyitems(items):
    order = [None]
    for item in items:
        if lab_of(item) not in order:
            order.append(lab_of(item))
    # The scan for leaks is slow, so one at the end of the debug lab serves all of its tests.
    items.sort(key=lambda item: (bool(linter_of(item)), order.index(lab_of(item)),
                                 item.name == "test_nothing_leaked"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"a skip is not a pass: {report.longrepr}"
    if shared.lab and report.when != "setup" and (problems := shared.lab.new_problems()):
        if report.passed:
            report.outcome, report.longrepr = "failed", "\n".join(problems)
        else:
            report.sections.append(("problems of the lab", "\n".join(problems)))
    if report.failed:
        item.stash[SPOILT] = not item.get_closest_marker("harmless")
        for node in shared.lab.nodes if shared.lab else []:
            report.sections.append((f"console of {node.name}", node.console()[-3000:]))
    if report.when == "teardown" and item.stash.get(SPOILT, False):
        shared.end()


SPOILT = pytest.StashKey()


def pytest_sessionfinish():
    shared.end()


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = {report.nodeid for kind in ("failed", "error") for report in stats.get(kind, [])}
    passed = {report.nodeid for report in stats.get("passed", [])} - failed
    print(f"{len(passed)} passed, {len(failed)} failed")
