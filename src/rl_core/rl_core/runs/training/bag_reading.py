"""Turns bags into the transitions that a learner gets live, and counts what it had to drop."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rl_core.config.layers import Layer, as_it_was, build_config, default_settings, text_layer
from rl_core.contracts.config import TaskConfig
from rl_core.contracts.data import Arrays, Episode, EpisodeKey, Transition
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.contracts.registry import find_policy, find_task
from rl_core.contracts.specs import SpecError
from rl_core.runs.reserved_scenes import REMEDY, check_not_reserved, is_reserved
from rl_core.runs.setup import Setup
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.labels import Labels
from rl_core.storage.bags.steps import (
    RUN_CONFIG,
    TRANSITION,
    RecordedSensors,
    RecordedStep,
    StepFinder,
)
from rl_core.storage.messages import check_format, read_transition
from rl_core.storage.messages.sensors import read_stamp
from rl_core.storage.seen import EpisodeAssembler, SeenTransitions

# Makes a moment's observation with a run's perceiver. None keeps the recorded one.
Observe = Callable[[Perceiver, RecordedSensors], Arrays | None]

COPY = "It is a copy of an earlier one."  # a reason for dropping a transition
_REMEMBERED_RUNS = 8  # whose newest observation is kept
_LATE_CONFIG = 1000  # transitions; a recorder that starts late gets old ones first


def perceive(perceiver: Perceiver, moment: RecordedSensors) -> Arrays:
    """Return the observation that the perception node would make of a recorded moment."""
    frames = {frame.camera: frame for frame in moment.decode()}
    return perceiver.observe([frames[name] for name in perceiver.cameras], moment.feedback)


def recorded_config(message: Any) -> TaskConfig:
    """Return the config in a RunConfig message."""
    check_format("The run's config", message)
    model: type[TaskConfig] = find_task(message.task).config_type
    layer = text_layer(message.yaml, f"The config of the recorded run {message.run[:8]}")
    return build_config(model, default_settings(model), [as_it_was(model, layer)])


def first_run(bag: Bag) -> tuple[str | None, Layer | None]:
    """Return the task of a bag's first run, and its settings for `resolve`; None if unknown."""
    task = None
    transitions = 0
    for record in bag.records():
        if record.channel.type == RUN_CONFIG:
            message = record.decode()
            config = recorded_config(message)
            learns = find_policy(message.task, config.policy).make_learner
            left_out = {"train"} if learns else {"train", "policy"}
            values = config.model_dump(mode="json", exclude=left_out)
            return message.task, Layer(f"The config in {bag.path}", values, stored=True)
        if record.channel.type == TRANSITION:
            task = task or record.decode().task
            transitions += 1
            if transitions > _LATE_CONFIG:
                break
    return task, None


def lacking(bag: Bag) -> str:
    """Say why a bag that has been read to its end has no transitions."""
    kinds = {bag.types[topic] for topic in bag.counts}
    if not kinds:
        return "It has no messages."
    reason = (
        f"It has no {TRANSITION} messages, which hold the actions and their results. "
        "Record `transitions` and `run_config`, as record:=true does."
    )
    if any(kind.endswith("Image") for kind in kinds):
        reason += " Its pictures can be shown to a policy with `rl launch replay mapping:=FILE`."
    return reason


@dataclass
class ReadCounts:
    """What became of the transitions."""

    transitions: int = 0  # usable
    with_frames: int = 0  # of those, the ones that can be perceived again
    runs: dict[str, set[EpisodeKey]] = field(default_factory=dict)  # their usable episodes
    dropped: Counter[str] = field(default_factory=Counter)  # by the reason
    notes: list[str] = field(default_factory=list)

    @property
    def episodes(self) -> int:
        """How many have a usable transition."""
        return sum(map(len, self.runs.values()))

    def add(self, transition: Transition) -> None:
        """Count a usable transition."""
        self.transitions += 1
        self.runs.setdefault(transition.run, set()).add(transition.episode)

    def figures(self) -> dict[str, Any]:
        """Return the counts as JSON values."""
        return {
            "episodes": self.episodes,
            "transitions": self.transitions,
            "transitions_with_frames": self.with_frames,
            "runs": {run: len(keys) for run, keys in self.runs.items()},
            "dropped": dict(self.dropped),
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        """Return the counts for a person."""
        return [
            f"{self.transitions} usable transitions in {self.episodes} episodes; "
            f"{self.with_frames} have their raw frames.",
            *(f"Dropped {count}: {reason}" for reason, count in self.dropped.items()),
            *self.notes,
        ]


@dataclass(frozen=True)
class _Run:
    perceiver: Perceiver
    mismatch: str | None  # why its recorded observations cannot replace ours


class BagReader:
    """Streams bags. Each transition counts once, and is perceived again if its frames are there."""

    def __init__(
        self,
        setup: Setup,
        observe: Observe = perceive,
        *,
        learning: bool = True,
        reserved: bool = True,
    ) -> None:
        """Unless it is for `learning`, a transition need not have the truth that labels need.

        Without `reserved`, the transitions of test scenes are dropped.
        """
        self._keeps_reserved = reserved
        self._reserved_runs: set[str] = set()
        self.counts = ReadCounts()
        self.perceived_last = False  # whether the newest transition had all of its frames
        self.last_stamp = 0  # when it was observed or, if the bag does not say, published
        self._setup = setup
        self._observe = observe
        self._spec = setup.task.spec
        self._check = self._spec.check_learnable if learning else self._spec.check_transition
        self._finder = StepFinder()
        self._settled = SeenTransitions()
        self.seen = SeenTransitions()  # usable or not
        self._runs: dict[str | None, _Run] = {}
        self._latest: dict[str, tuple[RecordedSensors, Arrays | None]] = {}  # by run

    def transitions(self, bags: Sequence[Bag]) -> Iterator[Transition]:
        """Yield the usable transitions. The counts are complete once they have all been taken."""
        labelled = [(bag, Labels(bag, self._spec.learning_truth)) for bag in bags]
        # Of two copies of a transition the first counts, so it must be the labelled one.
        for bag, labels in sorted(labelled, key=lambda pair: pair[1].path is None):
            for step in self._finder.steps(bag):
                try:
                    yield self._usable(step, labels)
                except SpecError as error:
                    self.counts.dropped[str(error)] += 1
            labels.check_all_used()
            self.counts.notes += bag.faults
            if labels.path:
                self.counts.notes.append(f"Applied {labels.path}.")
            if TRANSITION not in (bag.types[topic] for topic in bag.counts):
                self.counts.notes.append(f"{bag.path} cannot be trained on. {lacking(bag)}")
        self._conclude()

    def episodes(self, bags: Sequence[Bag]) -> Iterator[Episode]:
        """Yield the usable transitions as whole or interrupted episodes."""
        assembler = EpisodeAssembler()
        for transition in self.transitions(bags):
            yield from assembler.add(transition)
        yield from assembler.flush()

    def _usable(self, step: RecordedStep, labels: Labels) -> Transition:
        recorded = read_transition(step.message, self._setup.task_name)
        transition = labels.apply(recorded)
        if recorded in self._settled:
            raise SpecError(COPY)
        self.seen.add(recorded)
        if labels.path:  # even if it proves unusable: a later copy would escape its labels
            self._settled.add(recorded)
        if transition is None:
            raise SpecError(f"It is excluded in {labels.path}.")
        if not self._keeps_reserved:
            check_not_reserved(recorded)
        elif is_reserved(recorded):
            self._reserved_runs.add(recorded.run)
        run = self._run(transition.run)
        has_before = self._has_frames(run, step.before)
        has_after = self._has_frames(run, step.after)
        if run.mismatch and not (has_before and has_after):
            raise SpecError(f"It has no raw frames, and was observed with {run.mismatch}.")
        before = None
        after = None
        if step.before and has_before:
            before = self._observation(transition.run, run, step.before)
        if step.after and has_after:
            after = self._observation(transition.run, run, step.after)
        transition = replace(
            transition,
            observation=before or transition.observation,
            next_observation=after or transition.next_observation,
        )
        self._check(transition)
        self._settled.add(recorded)
        self.perceived_last = has_before and has_after
        self.last_stamp = step.before.stamp if step.before else read_stamp(step.message)
        if self.perceived_last:
            self.counts.with_frames += 1
        self.counts.add(transition)
        return transition

    @staticmethod
    def _has_frames(run: _Run, moment: RecordedSensors | None) -> bool:
        return moment is not None and {*run.perceiver.cameras} <= {f.camera for f in moment.frames}

    def _observation(self, name: str, run: _Run, moment: RecordedSensors) -> Arrays | None:
        """Perceive a moment only once, though it ends one step and begins the next."""
        if name not in self._latest or self._latest[name][0] is not moment:
            if name not in self._latest and len(self._latest) > _REMEMBERED_RUNS:
                del self._latest[next(iter(self._latest))]
            try:
                self._latest[name] = moment, self._observe(run.perceiver, moment)
            except InputError as error:
                raise SpecError(f"Its frames cannot be perceived. {error}") from error
        return self._latest[name][1]

    def _run(self, name: str) -> _Run:
        message = self._finder.run_configs.get(name)
        setup = self._setup
        key = None if message is None else message.yaml
        if key not in self._runs:
            mismatch = None
            config = setup.config
            if message is not None:
                recorded = recorded_config(message)
                mismatch = setup.observation_mismatch(recorded.model_dump(mode="json"))
                if rig := dict(recorded).get("rig"):  # perception seeks the arms where they stood
                    config = config.model_copy(update={"rig": rig})
            self._runs[key] = _Run(replace(setup, config=config).task.make_perceiver(), mismatch)
        return self._runs[key]

    def _conclude(self) -> None:
        counts = self.counts
        unreadable = self._finder.unreadable
        counts.notes += [f"Skipped {count} messages: {why}" for why, count in unreadable.items()]
        for run, episodes in self.seen.gaps().items():
            counts.notes.append(f"Run {run[:8]} lacks transitions of the episodes {episodes}.")
        for run in counts.runs:
            if run not in self._finder.run_configs:
                counts.notes.append(f"Run {run[:8]} has no `run_config`; its settings are assumed.")
            if run in self._reserved_runs:
                counts.notes.append(
                    f"Run {run[:8]} played test scenes, which can be replayed but are never "
                    f"learned from. {REMEDY}"
                )
