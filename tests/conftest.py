"""Fixtures that every area's tests share."""

import os

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from paths import REPOSITORY, TOY

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants of our imported modules, so that a test's examples would
# change with unrelated code, and with the tests that ran before it. No setting turns that off.
providers._get_local_constants = lambda: providers._local_constants


pytest_plugins = ["command_fixtures", "console_harness", "rig_fixtures", "ros_fixtures", "tiers"]


@pytest.fixture(scope="session", autouse=True)
def toy_registered():
    """Commands that the tests start find the toy task, as pytest does through `pythonpath`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(TOY), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Files that other people made. They are not part of the project."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"The outside data in {folder} is absent.")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """What the product caches for a user stays out of the developer's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
