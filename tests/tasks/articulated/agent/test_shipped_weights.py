"""The shipped weights, on validation scenes."""

from dataclasses import replace

import numpy as np
import pytest
from articulated_play import key, play, setup_for
from paths import VERSION_1
from setups import fresh_setup, shipped_setup

from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.articulated.assets.categories import TRAINED

KEYS = [key(category, instance) for category in TRAINED for instance in range(2)]


def mean_score(setup, keys):
    scores = [setup.task.metrics(episode) for episode in play(setup, keys)]
    return np.mean([each[setup.task.headline_metric] for each in scores])


@pytest.fixture(scope="module")
def normal_rule_score():
    return mean_score(setup_for(policy="normal"), KEYS)


@pytest.mark.learning
@pytest.mark.parametrize("variant", ["sgn", "mag", pytest.param("sgn_mag", marks=pytest.mark.ci)])
def test_each_variant_reaches_goals_that_the_normal_rule_does_not(variant, normal_rule_score):
    learned = mean_score(setup_for(policy=variant, shipped=True), KEYS)
    assert learned > max(0.75, normal_rule_score + 0.2)


@pytest.mark.learning
def test_exploring_finds_more_than_random_drags_do():
    learned = mean_score(setup_for("mode=explore", policy="sgn_mag", shipped=True), KEYS)
    assert learned > mean_score(setup_for("mode=explore"), KEYS) + 0.2


@pytest.mark.learning
def test_it_opens_a_drawer_that_others_made(shared_data):
    files = SceneFiles(shared_data / "urdf" / "drawer1.urdf")
    setup = replace(setup_for(policy="sgn_mag", shipped=True), files=files)
    environment = setup.make_environment()
    opened = 0
    for instance in range(6):
        (episode,) = play(setup, [key(instance=instance)], environment=environment)
        world = environment.world
        opens = world.scene.reference[0] > world.start[0]
        opened += opens and setup.task.metrics(episode)["success"]
    assert opened >= 2


def test_a_report_shows_the_heat_map_the_arrows_and_the_blend():
    setup = setup_for(policy="sgn_mag", shipped=True)
    (episode,) = play(setup, [key()])
    attach, drag = (
        {p.caption: p.image for p in row.panels} for row in setup.task.report(episode)[:2]
    )
    heat = attach["Position scores, from blue at 0 to red at 1"].astype(int)
    (arrows,) = (image.astype(int) for name, image in drag.items() if "blue leads" in name)
    for picture in (heat, arrows):
        warmth = picture[..., 0] - picture[..., 2]
        assert warmth.max() > 60 and warmth.min() < -60
    assert not np.array_equal(
        drag["Before in orange, and after in blue"], attach["Camera, and the position"]
    )


def test_another_variants_weights_are_refused_but_for_a_warm_start():
    weights = VERSION_1 / "runs" / "articulated"
    with pytest.raises(InputError, match="trained as 'sgn_mag', not 'mag'"):
        shipped_setup("articulated", policy="mag", checkpoint=weights)
    assert fresh_setup("articulated", policy="mag", checkpoint=weights).weights
