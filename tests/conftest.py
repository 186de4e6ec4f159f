"""Fixtures that every area's tests share."""

from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants of our imported modules, so that a test's examples would
# change with unrelated code, and with the tests that ran before it. No setting turns that off.
providers._get_local_constants = lambda: providers._local_constants

REPOSITORY = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """Files that other people made. They are not part of the project."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"The outside data in {folder} is absent.")
    return folder
