"""Small scenes and plays for the articulated tests."""

import numpy as np
from setups import fresh_setup, shipped_setup

from rl_core.contracts.data import Action, Decision, EpisodeKey, Stream
from rl_core.runs.loop import play_episodes
from rl_tasks.articulated.assets.categories import TRAINED

SQUARE = ["scene.shift=0", "scene.turn=0"]  # so that a drawer opens along -x
OUT = np.array([-1.0, 0, 0])


def key(category="dresser", instance=0, stream=Stream.VALIDATION):
    split = "train" if stream == Stream.TRAIN else "unseen_instances"
    return EpisodeKey(stream, split, 0, list(TRAINED).index(category) + instance * len(TRAINED))


def training_keys(count):
    return [EpisodeKey(Stream.TRAIN, "train", 0, index) for index in range(count)]


def setup_for(*overrides, policy="random", shipped=False):
    make = shipped_setup if shipped else fresh_setup
    return make("articulated", policy=policy, overrides=overrides)


def attach(position, normal=OUT):
    return Action("attach", {"position": np.array(position, float), "normal": normal})


def drag(stroke):
    return Action("drag", {"stroke": np.array(stroke, float), "normal": OUT})


def front_of(world, part):
    """The foremost vertex of a part."""
    vertices = world.robot.mechanism.surfaces()[part].vertices
    return vertices[vertices[:, 0].argmin()]


class Script:
    def __init__(self, *actions):
        self.actions = [*actions, Action("stop")]

    def act(self, queries):
        return [Decision(self.actions.pop(0))]


def play(setup, keys, actor=None, explore=False, environment=None):
    episodes = []
    environments = [environment or setup.make_environment()]
    options = {"spec": setup.task.spec, "run": "test", "explore": explore}
    play_episodes(
        environments, actor or setup.make_policy(), keys, on_episode=episodes.append, **options
    )
    return episodes
