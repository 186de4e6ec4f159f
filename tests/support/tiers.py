"""The tiers of tests. CONTRIBUTING.md says which marker a test should have."""

import fcntl

import pytest

SLOW_TIERS = ("process", "learning", "realtime")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every tier, not only the quick one")


def pytest_configure(config):
    if config.getoption("--all"):
        config.option.markexpr = ""


def pytest_itemcollected(item):
    if any(item.get_closest_marker(tier) for tier in SLOW_TIERS):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True, tryfirst=True)  # first, so that no timeout counts the wait
def pytest_runtest_protocol(item):
    """A `realtime` test has the machine to itself: the other workers of this run wait."""
    if not hasattr(item.config, "workerinput"):
        return (yield)
    folder = item.config._tmp_path_factory.getbasetemp().parent  # all workers share it
    alone = item.get_closest_marker("realtime")
    with (folder / "queue.lock").open("w") as queue, (folder / "run.lock").open("w") as run:
        fcntl.flock(queue, fcntl.LOCK_EX)  # or a busy worker would never let this one in
        fcntl.flock(run, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            return (yield)
        finally:
            fcntl.flock(run, fcntl.LOCK_UN)  # closing would not, if the test has forked
