"""The one episode loop: observe, choose, execute, record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from rl_core.contracts.data import (
    Action,
    Arrays,
    Chooser,
    Decision,
    Episode,
    EpisodeKey,
    Outcome,
    Query,
    Step,
    Transition,
)
from rl_core.contracts.protocols import Actor, Environment, Perceiver, World
from rl_core.contracts.specs import TaskSpec


@dataclass(frozen=True)
class LocalEnvironment(Environment):
    """A world and its perception in this process."""

    world: World
    perceiver: Perceiver

    def reset(self, key: EpisodeKey) -> Step:
        return self._observe(self.world.reset(key))

    def step(self, action: Action) -> Step:
        return self._observe(self.world.execute(action))

    def _observe(self, outcome: Outcome) -> Step:
        # As across ROS, perception gets the cameras that it asked for, in its own order.
        frames = {frame.camera: frame for frame in self.world.capture()}
        wanted = [frames[camera] for camera in self.perceiver.cameras]
        return Step(self.perceiver.observe(wanted, outcome.feedback), outcome)


def query_seed(key: EpisodeKey, step: int) -> int:
    """Return a decision's seed, which is the same wherever and whenever the episode is played."""
    return int(key.rng("query", step).integers(2**63))


@dataclass
class RunningEpisode:
    """An episode under way. A caller may drop all of its transitions but the newest."""

    environment: Environment
    key: EpisodeKey
    now: Step
    transitions: list[Transition] = field(default_factory=list)
    state: Arrays = field(default_factory=dict)  # the policy's, for its next decision

    @classmethod
    def begin(cls, environment: Environment, key: EpisodeKey, spec: TaskSpec) -> "RunningEpisode":
        """Reset the environment."""
        start = environment.reset(key)
        spec.check_observation(start.observation)
        return cls(environment, key, start)

    @property
    def _steps(self) -> int:
        return self.transitions[-1].step + 1 if self.transitions else 0

    def query(self, explore: bool) -> Query:
        """Return what the next decision is made from."""
        return Query(self.now.observation, self.state, query_seed(self.key, self._steps), explore)

    def advance(self, decision: Decision, spec: TaskSpec, run: str) -> None:
        """Execute a decision, and record its transition."""
        spec.check_action(decision.action)  # before a robot moves
        after = self.environment.step(decision.action)
        if after.outcome.overruled:
            decision = replace(decision, chooser=Chooser.OPERATOR)
        transition = Transition(
            run=run,
            episode=self.key,
            step=self._steps,
            stage=after.outcome.stage,
            observation=self.now.observation,
            truth=self.now.outcome.truth,
            decision=decision,
            executed=after.outcome.executed or decision.action,
            next_observation=after.observation,
            next_truth=after.outcome.truth,
            terminated=after.outcome.terminated,
            truncated=after.outcome.truncated,
        )
        if self.transitions:
            spec.check_outcome(transition)  # the rest was checked as the last one's outcome
        else:
            spec.check_transition(transition)
        self.transitions.append(transition)
        self.now = after
        self.state = decision.state
        if after.outcome.overruled and spec.corrected_state:
            self.state = spec.corrected_state(decision.state, transition.executed)


def play_episodes(
    environments: Sequence[Environment],
    actor: Actor,
    keys: Iterable[EpisodeKey],
    *,
    spec: TaskSpec,
    run: str,
    explore: bool,
    on_episode: Callable[[Episode], None],
    on_step: Callable[[Episode], None] | None = None,
) -> None:
    """Play the episodes that `keys` name, one per environment at a time.

    `on_step` gets the running episode after each transition, and `on_episode` each ended one.
    If an exception ends the loop, `on_episode` also gets the unfinished ones.
    """
    waiting = iter(keys)
    idle = list(environments)
    playing: list[RunningEpisode] = []
    try:
        while True:
            while idle and (key := next(waiting, None)) is not None:
                playing.append(RunningEpisode.begin(idle.pop(0), key, spec))
            if not playing:
                return
            decisions = actor.act([episode.query(explore) for episode in playing])
            for episode, decision in zip(list(playing), decisions, strict=True):
                episode.advance(decision, spec, run)
                if on_step is not None:
                    on_step(episode.transitions)
                if episode.transitions[-1].last:
                    playing = [other for other in playing if other is not episode]
                    idle.append(episode.environment)
                    on_episode(episode.transitions)
    finally:
        for episode in playing:
            if episode.transitions:
                on_episode(episode.transitions)
