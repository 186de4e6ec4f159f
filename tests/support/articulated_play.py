"""Small scenes and plays for the articulated tests."""

import numpy as np
from setups import fresh_setup, shipped_setup

from rl_core.contracts.data import Action, Decision, EpisodeKey, Stream
from rl_core.runs.loop import play_episodes
from rl_tasks.articulated.assets.categories import TRAINED
from rl_tasks.articulated.pictures import unit
from rl_tasks.articulated.sim.collisions import Collisions
from rl_tasks.articulated.sim.mechanism import Mechanism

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


def mechanism_of(thing):
    mechanism = Mechanism(1.5)
    mechanism.load(thing, Collisions(thing))
    return mechanism


def face_of(world, part, normal=OUT):
    """The outermost of the places on a part that face one way and have room for the cup."""
    mechanism = world.robot.mechanism
    corners, parts, _, _ = mechanism.triangles()
    facing = unit(np.cross(*np.diff(corners, axis=1).swapaxes(0, 1))) @ normal > 0.99
    middles = corners[facing & (parts == part)].mean(axis=1)
    ordered = middles[np.argsort(-middles @ normal)]
    return next(at for at in ordered if mechanism.sealed_part(at, at + normal, 0.004, 0.02) == part)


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
