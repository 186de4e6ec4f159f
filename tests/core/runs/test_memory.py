"""Memory does not grow with the length of a run."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_bringup.benchmarks.memory import memory_growth
from rl_core.contracts.data import Action, Decision, EpisodeKey, Stream, Transition
from rl_core.runs.collection.worker_pool import LEARNER_BYTES, WORKER_BYTES, workers_that_fit
from rl_core.storage.seen import SeenTransitions

STEPS = 3


def transition(run, index, step):
    key = EpisodeKey(Stream.TRAIN, "near", 0, index)
    action = Action("point")
    last = step == STEPS - 1
    return Transition(run, key, step, "", {}, {}, Decision(action), action, {}, {}, False, last)


@pytest.mark.process
def test_memory_is_flat_over_ten_times_the_usual_run_with_a_full_buffer(rl, tmp_path):
    # The usual run has 20 iterations of 12 steps. Longer ones make a leak of 100 bytes a step show.
    steps = 10 * 20 * 50
    settings = ("world.steps=50", "train.episodes_per_iteration=1", "train.checkpoint_every=10")
    rl("train", "toy", "--out", tmp_path, "--steps", steps, "--workers", 1, "--set", *settings)
    for name, figures in memory_growth(tmp_path).items():
        assert figures["early_mb"] > 20 and figures["growth_mb"] < 0.6, (name, figures)


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 4), st.integers(0, STEPS - 1)), min_size=40
    )
)
def test_seen_transitions_agree_with_a_set_in_any_order(arrivals):
    everything = [transition(r, i, s) for r in "ab" for i in range(6) for s in range(STEPS)]
    seen = SeenTransitions()
    ids = set()
    for arrival in arrivals:
        seen.add(transition(*arrival))
        ids.add(transition(*arrival).id)
        assert {each.id for each in everything if each in seen} == ids


def test_whole_episodes_are_remembered_in_no_room():
    seen = SeenTransitions()
    tracemalloc.start()
    try:
        for index in range(2000):
            for step in range(STEPS):
                seen.add(transition("a", index ^ 1, step))
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 20_000
    assert transition("a", 0, 0) in seen and transition("a", 2000, 0) not in seen


@pytest.mark.parametrize(("cores", "room", "workers"), [(32, 100, 32), (32, 5.5, 5), (8, -1, 1)])
def test_workers_fill_the_cores_as_far_as_memory_allows(cores, room, workers):
    assert workers_that_fit(cores, LEARNER_BYTES + int(room * WORKER_BYTES)) == workers
