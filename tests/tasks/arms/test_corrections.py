"""An operator moves a handle of an action, and world, policy and learner go on from that."""

from dataclasses import replace

import numpy as np
import pytest
from setups import shipped_setup

from rl_core.contracts.data import Action, Chooser, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.runs.loop import RunningEpisode
from rl_tasks.articulated.agent import samples as articulated_samples
from rl_tasks.articulated.episode_state import LEARNING_TRUTH
from rl_tasks.cloth.agent import samples as cloth_samples
from rl_tasks.cloth.agent.round_policy import PREVIOUS_BLOW
from rl_tasks.cloth.primitives import aim
from rl_tasks.cloth.variants import VARIANTS
from rl_tasks.push_grasp.agent import samples as push_grasp_samples

SAMPLES = {
    "cloth": lambda config, steps: cloth_samples.derive_samples(
        steps, config, VARIANTS["dextairity"]
    ),
    "push_grasp": push_grasp_samples.derive_samples,
    # As on a robot. The simulator's labels are of all places, whichever was chosen.
    "articulated": lambda config, steps: articulated_samples.derive_samples(
        config,
        [replace(step, truth={key: step.truth[key] for key in LEARNING_TRUTH}) for step in steps],
    ),
}


class Supervised:
    """An episode of the random policy, whose next action an operator may replace."""

    def __init__(self, task):
        self.setup = shipped_setup(task, policy="random")
        self.task = self.setup.task
        self._environment = self.setup.make_environment()
        self._policy = self.setup.make_policy()
        self.reset = self._environment.reset
        key = EpisodeKey(Stream.TRAIN, self.task.train_split, 0, 0)
        self.episode = RunningEpisode.begin(self, key, self.task.spec)

    def step(self, action):
        after = self._environment.step(self._instead or action)
        executed = self._instead or action
        outcome = replace(after.outcome, executed=executed, overruled=bool(self._instead))
        return replace(after, outcome=outcome)

    def propose(self):
        return self._policy.act([self.episode.query(explore=True)])[0]

    def advance(self, instead=None):
        self._instead = instead
        self.episode.advance(self.propose(), self.task.spec, "test")
        return self.episode.transitions[-1]

    def clicked(self, action):
        handles = self.task.handles(self.episode.now.observation, action).points
        return next(each for each in handles if each.moved_by == "click")


@pytest.mark.parametrize("task", SAMPLES)
def test_the_learner_gets_the_action_that_the_operator_chose(task):
    played = Supervised(task)
    seen = played.episode.now.observation
    proposed = played.propose().action
    handle = played.clicked(proposed)
    point = handle.point + np.array([0, 0.015, 0])
    mine = played.task.move_handle(seen, proposed, handle.name, point)
    assert np.linalg.norm((played.clicked(mine).point - point)[:2]) < 0.015
    assert (played.clicked(mine).point != handle.point).any()
    first = played.advance(mine)
    assert first.decision.chooser == Chooser.OPERATOR

    def samples(steps):
        return [sample for _, sample in SAMPLES[task](played.setup.config, steps)]

    while not samples(played.episode.transitions):
        assert not played.advance().last
    if task == "articulated":  # the position's sample comes once the cup has let go
        played.advance(Action("stop"))
    steps = played.episode.transitions

    def as_if_chosen(action):
        chosen = replace(first.decision, action=action, chooser=Chooser.POLICY)
        return samples([replace(first, decision=chosen, executed=action), *steps[1:]])

    np.testing.assert_equal(samples(steps), as_if_chosen(mine))
    with pytest.raises(AssertionError):
        np.testing.assert_equal(samples(steps), as_if_chosen(proposed))


def test_the_cup_drags_along_the_surface_that_the_operator_chose():
    played = Supervised("articulated")
    seen = played.episode.now.observation
    proposed = played.propose().action
    with pytest.raises(InputError, match="not on the object"):
        played.task.move_handle(seen, proposed, "cup", np.array([0, 0, 3.0]))
    normal = proposed.parameters["normal"] + np.array([0, 0.1, 0.1])
    normal /= np.linalg.norm(normal)
    played.advance(Action("attach", {**proposed.parameters, "normal": normal}))
    assert played.propose().action.parameters["normal"] == pytest.approx(normal)


def test_the_way_that_was_planned_for_a_place_is_forgotten_with_it():
    spec = shipped_setup("articulated", policy="random").task.spec
    state = {"tried": np.zeros((1, 3)), "way_seen": np.array([0, 0, 1.0])}
    mine = Action("attach", {"position": np.ones(3), "normal": np.array([1.0, 0, 0])})
    assert not spec.corrected_state(state, mine)["way_seen"].any()


def test_the_blow_that_is_remembered_is_the_one_that_was_made():
    setup = shipped_setup("cloth", overrides=["agent.previous_blow=true"], policy="random")
    state = setup.task.spec.corrected_state(
        {PREVIOUS_BLOW: np.zeros(2)}, aim(setup.config, 0.05, 0.2)
    )
    assert state[PREVIOUS_BLOW] == pytest.approx([0.05, 0.2])


def test_a_grasp_turns_by_a_finger_and_a_push_by_its_end():
    task = shipped_setup("push_grasp", policy="random").task
    start = np.array([0.0, 0.0, 0.02])
    aside = np.array([0.0, 0.3, 0.0])
    grasp = Action("grasp", {"position": start, "yaw": np.array(0.0)})
    turned = task.move_handle({}, grasp, "first finger", aside).parameters
    assert turned["yaw"] == pytest.approx(np.pi / 2) and (turned["position"] == start).all()
    push = Action("push", {"start": start, "end": start + np.array([0.1, 0, 0])})
    assert task.move_handle({}, push, "end", aside).parameters["end"] == pytest.approx(
        [0, 0.1, 0.02]
    )
