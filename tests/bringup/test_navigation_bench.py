"""`rl bench navigation`."""

import pytest

from rl_bringup.benchmarks.navigation import measure


@pytest.mark.learning
def test_the_ratio_is_that_of_the_two_rates():
    result = measure(1)
    rates = result["steps_per_second"]
    assert result["ratios"]["pybullet"] == pytest.approx(rates["ours"] / rates["pybullet"])
