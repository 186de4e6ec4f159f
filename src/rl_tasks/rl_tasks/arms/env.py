"""The arm tasks as Gymnasium environments: the episode loop, stepped by someone else's learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, cast

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from rl_core.config.layers import Layer
from rl_core.contracts.data import (
    WORLD_FRAME,
    Action,
    Array,
    Arrays,
    Decision,
    EpisodeKey,
    Stream,
    Transition,
)
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.protocols import Policy
from rl_core.contracts.specs import SpecError
from rl_core.library.arguments import Overrides, PathLike, as_request, checked, checked_value
from rl_core.runs.loop import RunningEpisode
from rl_core.runs.reserved_scenes import check_unseen
from rl_core.runs.resolution import resolve
from rl_core.runs.rigs.check import check_rig
from rl_core.runs.threads import one_torch_thread
from rl_tasks.arms.episode_state import RefusedAction
from rl_tasks.arms.world import ArmWorld

MAX_REFUSALS = 20  # in a row; a deterministic learner would repeat one for ever
STOP_BAND = 0.05  # narrow, or an exploring learner would end most episodes at once
_STATE_LIMIT = 10.0  # of each number in `state`; nothing in a workcell is that many metres away

Observation = dict[str, Array]
Info = dict[str, Any]


class ArmEnv(gymnasium.Env[Observation, Array], ABC):
    """What `Cloth-v0`, `PushGrasp-v0` and `Articulated-v0` share. A step is one primitive.

    Attributes:
        config: The task's settings, as `rl eval` resolves them from the same options.
        action_space: A float32 `Box` from -1 to 1.
        observation_space: A `Dict` of uint8 pictures, (S, S, C), and the float32 vector `state`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}
    config: Any
    _task_name: ClassVar[str]
    _action_size: ClassVar[int]
    _idle: ClassVar[Action]  # is never refused, and leaves the arms parked

    @checked
    def __init__(
        self,
        *,
        stream: Literal["train", "validation", "test"] | None = None,
        split: str | None = None,
        mode: str | None = None,
        scene: PathLike | None = None,
        assets: PathLike | None = None,
        rig: PathLike | None = None,
        config: PathLike | None = None,
        overrides: Overrides = (),
        policy: str | None = None,
        checkpoint: PathLike | None = None,
        device: str = "cpu",
        render_mode: Literal["rgb_array"] | None = None,
    ) -> None:
        """Take the keyword arguments of `gymnasium.make`.

        Args:
            stream: What the scenes are drawn for. `test` gives those of `rl eval`. The default is
                `train`, or the stream of a saved set of starts.
            split: The kind of scenes. The default is that of `rl train` in the stream `train`,
                and otherwise that of `rl eval`.
            mode: One of the task's modes.
            scene: Your own scene, such as a garment's mesh.
            assets: A folder of your own objects.
            rig: A rig file, or the name of a shipped one.
            config: A YAML file of settings.
            overrides: Settings over the file's, such as `{"rounds": 3}` or `["rounds=3"]`.
            policy: The policy that `policy_action` asks. The default is the task's.
            checkpoint: A run folder or a file with that policy's weights and config.
            device: The PyTorch device of that policy.
            render_mode: `rgb_array` lets `render` draw the workcell.
        """
        request = as_request(
            self._task_name,
            policy=policy,
            mode=mode,
            checkpoint=checkpoint,
            rig=rig,
            config=config,
            overrides=overrides,
            scene=scene,
            assets=assets,
            device=device,
        )
        setup = resolve(request)
        if settings := self._own_settings(setup.config):
            setup = resolve(replace(request, saved=Layer("The environment", settings)))
        check_rig(setup)
        saved = setup.saved_starts
        self._stream = Stream(stream or (saved.origin.stream if saved else Stream.TRAIN))
        if saved:
            saved.check_run(self._stream, 0)
        elif self._stream == Stream.TRAIN:
            split = split or setup.task.train_split
        self._split = setup.split(split)
        self._setup = setup
        self._spec = setup.task.spec
        self._environment = setup.make_environment()
        self._running: RunningEpisode | None = None
        self._is_over = False
        self.config = setup.config
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Box(-1, 1, (self._action_size,), np.float32)
        pictures, state_size = self._observation_shapes()
        boxes: dict[str, gymnasium.Space[Any]] = {
            name: gymnasium.spaces.Box(0, 255, shape, np.uint8) for name, shape in pictures.items()
        }
        boxes["state"] = gymnasium.spaces.Box(-_STATE_LIMIT, _STATE_LIMIT, (state_size,))
        self.observation_space = gymnasium.spaces.Dict(boxes)  # type: ignore[assignment]

    def _own_settings(self, config: Any) -> Mapping[str, Any]:
        """Return defaults that differ from the commands', given the config that those would use."""
        return {}

    @abstractmethod
    def _observation_shapes(self) -> tuple[dict[str, tuple[int, int, int]], int]:
        """Return the shape of each picture, and the length of `state`."""

    @abstractmethod
    def _observe(self, seen: Arrays) -> tuple[Observation, ArrayLike]:
        """Return new pictures and the state, for the task's own observation."""

    @abstractmethod
    def _decode(self, numbers: Array) -> Action:
        """Return the action for float64 numbers from -1 to 1, or raise `RefusedAction`."""

    @abstractmethod
    def _encode(self, action: Action) -> ArrayLike:
        """Invert `_decode`."""

    @abstractmethod
    def _reward(self, step: Transition) -> float:
        """Return what the newest transition earns."""

    def _ends(self, step: Transition) -> tuple[bool, bool]:
        """Return whether the newest transition terminates the episode, or truncates it."""
        return bool(step.terminated), bool(step.truncated)

    @property
    def _episode(self) -> RunningEpisode:
        if self._running is None:
            raise InputError("No episode has started. Call `reset` first.")
        return self._running

    @property
    def perceived(self) -> Arrays:
        """The task's own observation, in full precision and SI units. Our policies act on it."""
        return self._episode.now.observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start an episode.

        Args:
            seed: Go to the first scene of this seed. Without one, go on to the next scene. So the
                episodes are those of `rl eval --seed`, in the same order, in the stream `test`.
            options: `{"index": N}` goes to scene N of the seed.
        """
        if seed is not None:
            seed = _whole_number("seed", seed)
        super().reset(seed=seed)
        index = 0
        if seed is None and self._running is not None:
            seed = self._running.key.seed
            index = self._running.key.index + 1
        elif seed is None:
            seed = int(self.np_random.integers(2**32))
        for name, value in checked_value("options", options or {}, dict[str, Any]).items():
            if name != "index":
                raise unknown_choice("option", name, ["index"])
            index = _whole_number(name, value)
        if saved := self._setup.saved_starts:
            index %= len(saved.starts)
        key = EpisodeKey(self._stream, self._split, seed, index)
        self._is_over = True  # until the scene stands
        with one_torch_thread():
            self._running = RunningEpisode.begin(self._environment, key, self._spec)
        self._is_over = False
        self._refusals = 0
        self._asked: Decision | None = None  # the policy's answer to the present observation
        return self._observation(), {"seed": seed, "index": index}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, Info]:
        """Run one primitive, or do nothing if it cannot be made.

        Args:
            action: An element of `action_space`. Numbers beyond -1 and 1 are clipped.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`. In `info`, `refused`
                tells whether nothing was done, and `reason` why. `primitive` names what was done.
                An episode's last `info` has the `metrics` of `rl eval`.
        """
        episode = self._episode
        if self._is_over:
            raise InputError("The episode is over. Call `reset` first.")
        info: Info = {"refused": False, "reason": "", "primitive": ""}
        reward = 0.0
        terminated = truncated = False
        try:
            step = self._attempt(action, info)
        except SpecError as error:  # one diverged scene must not end hours of training
            self._is_over = True
            return self._observation(), 0.0, False, True, info | {"fault": str(error)}
        if step:
            info["primitive"] = step.executed.primitive
            reward = self._reward(step)
            terminated, truncated = (False, True) if info["refused"] else self._ends(step)
        if terminated or truncated:
            self._is_over = True
            metrics = self._setup.task.metrics(episode.transitions).items()
            info["metrics"] = {name: float(value) for name, value in metrics if value is not None}
        return self._observation(), reward, terminated, truncated, info

    def _attempt(self, action: Array, info: Info) -> Transition | None:
        """Return the transition, if there is one. A refusal is noted in `info`."""
        try:
            meant = self.to_action(action)
            if not self._setup.can_make(self.perceived, meant):
                raise RefusedAction("the rig's safety stage would refuse one of its moves")
            return self._advance(meant)
        except RefusedAction as refusal:
            info |= {"refused": True, "reason": str(refusal)}
            self._refusals += 1
            # Only an episode that has come to rest can be scored.
            return self._advance(self._idle) if self._refusals >= MAX_REFUSALS else None

    def _advance(self, action: Action) -> Transition:
        episode = self._episode
        state = self._asked.state if self._asked else {}
        with one_torch_thread():
            episode.advance(Decision(action, state=state), self._spec, run="")
        step = episode.transitions[-1]
        if self._asked and self._asked.action.primitive == action.primitive:
            # Metrics read a policy's reasons, such as that it left a cloth alone as flat.
            step = episode.transitions[-1] = replace(
                step, decision=replace(self._asked, action=action)
            )
        self._asked = None
        self._refusals = 0
        return step

    def _observation(self) -> Observation:
        pictures, state = self._observe(self.perceived)
        limited = np.clip(state, -_STATE_LIMIT, _STATE_LIMIT)
        return pictures | {"state": limited.astype(np.float32)}

    def to_action(self, action: ArrayLike) -> Action:
        """Return what an element of `action_space` means now, in metres in the world frame."""
        wanted = f"Give {self._action_size} finite numbers from -1 to 1."
        try:
            numbers = np.asarray(action, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"The action is a {type(action).__name__}. {wanted}") from None
        if numbers.shape != (self._action_size,):
            raise InputError(f"The action has the shape {numbers.shape}. {wanted}")
        if not np.isfinite(numbers).all():
            raise InputError(f"The action holds NaN or infinity. {wanted}")
        return self._decode(numbers.clip(-1, 1))

    def from_action(self, action: Action) -> Array:
        """Return the element of `action_space` that now comes nearest to a task's own action."""
        if not isinstance(action, Action):
            raise InputError(f"The action is a {type(action).__name__}. Give an `Action`.")
        if action.primitive not in self._spec.primitives:
            raise unknown_choice("primitive", action.primitive, self._spec.primitives)
        if action.frame != WORLD_FRAME:
            raise unknown_choice("frame", action.frame, [WORLD_FRAME])
        specs = self._spec.primitives[action.primitive]
        shapes = {name: spec.shape for name, spec in specs.items()}
        wanted = f"`{action.primitive}` takes a dict of finite numbers in these shapes: {shapes}."
        try:
            given = {name: np.asarray(value, float) for name, value in action.parameters.items()}
        except (AttributeError, TypeError, ValueError):
            raise InputError(wanted) from None
        is_finite = all(np.isfinite(value).all() for value in given.values())
        if not is_finite or {name: value.shape for name, value in given.items()} != shapes:
            raise InputError(wanted)
        return np.clip(self._encode(replace(action, parameters=given)), -1, 1).astype(np.float32)

    def policy_action(self) -> Array:
        """Return the element of `action_space` that our policy would choose now.

        A policy remembers its earlier choices, so ask it at every step of an episode.
        """
        episode = self._episode
        if not episode.transitions:
            check_unseen(self._setup, self._stream, episode.key.seed)
        with one_torch_thread():
            (self._asked,) = self._policy.act([episode.query(explore=False)])
        return self.from_action(self._asked.action)

    @cached_property
    def _policy(self) -> Policy:
        return self._setup.make_policy()

    def render(self) -> Any:
        """Return a view of the workcell, (320, 480, 3) uint8 RGB, or None with no `render_mode`."""
        if self.render_mode is None:
            return None
        return cast(ArmWorld, cast(Any, self._episode.environment).world).picture()


def _whole_number(name: str, value: object) -> int:
    number: int = checked_value(name, value, int)
    if number < 0:
        raise InputError(f"The argument `{name}` is {number}. Give 0 or more.")
    return number


def map_pictures(seen: Arrays) -> Observation:
    """Return `color`, and `height` in millimetres. That is 0 on bare table, and else 1 to 255."""
    millimetres = np.rint(1000 * seen["height"]).clip(1, 255).astype(np.uint8) * seen["mask"]
    return {"color": seen["color"].copy(), "height": millimetres[..., None]}


def bounding_box(mask: Array) -> tuple[Array, Array]:
    """Return the middle and the half sides of what a mask marks, each (2,) as row and column."""
    marked = [np.flatnonzero(mask.any(axis)) for axis in (1, 0)]
    if not len(marked[0]):
        return (np.array(mask.shape) - 1) / 2, np.zeros(2)
    first, last = np.transpose([each[[0, -1]] for each in marked])
    return (first + last) / 2, (last - first) / 2


def nearest_marked(mask: Array, cell: Array) -> Array:
    """Return a fractional row and column, (2,), if it is marked, or else the nearest that is."""
    if mask[tuple(np.rint(cell).astype(int))]:
        return cell
    marked = np.argwhere(mask)
    return np.asarray(marked[np.square(marked - cell).sum(axis=1).argmin()], np.float64)
