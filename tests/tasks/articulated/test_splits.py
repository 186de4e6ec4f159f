"""No held-out object reaches training, although one worker plays both, and objects are reused."""

import numpy as np
import pytest
from setups import fresh_setup

from rl_bringup.cli import main
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.storage.replay import read_replay
from rl_tasks.articulated.assets.generated import CATEGORIES, categories_of
from rl_tasks.articulated.sim.scenes import draw_object
from rl_tasks.articulated.splits import SPLITS

# Reports come between two episodes on the same object.
SETTINGS = [
    "scene.reuse=3",
    "train.episodes_per_iteration=2",
    "train.checkpoint_every=1",
    "train.report_episodes=1",
    "max_drags=2",
]


def shape_of(thing):
    return thing.parts[0].vertices.tobytes()


@pytest.mark.process
@pytest.mark.ci
def test_training_stores_only_pictures_of_training_objects(tmp_path):
    run = tmp_path / "run"
    options = ["--out", str(run), "--steps", "40", "--workers", "1", "--set", *SETTINGS]
    assert main(["train", "articulated", *options]) == 0
    assert len(list(run.rglob("*.html"))) >= 3
    setup = fresh_setup("articulated", overrides=SETTINGS)
    episodes = list(read_replay(run, "articulated", setup.task.spec))
    trained = set()
    for first, *_ in episodes:
        assert (first.episode.stream, first.episode.split) == (Stream.TRAIN, "train")
        assert CATEGORIES[first.truth["category"]] in categories_of("train")
        # A new world has played no report that it could inherit a scene from.
        alone = setup.make_environment().reset(first.episode).observation
        for name in ("depth", "reference_depth"):
            assert np.array_equal(first.observation[name], alone[name])
        trained.add(shape_of(draw_object(setup.config, {}, first.episode)))
    assert len(trained) == -(-len(episodes) // 3) > 1
    held_out = [
        EpisodeKey(stream, split, 0, index)
        for stream in (Stream.VALIDATION, Stream.TEST)
        for split in SPLITS
        for index in range(11)
    ]
    assert not trained & {shape_of(draw_object(setup.config, {}, key)) for key in held_out}
