"""What a `Task` or a `Learner` may offer beyond its own protocol. Each can stand alone.

They are found with `isinstance`, so nothing need inherit them; a class that does is checked by
mypy. A `ClassVar`, and `make_journey`, must be on the class itself, because they are looked for
before there is a config from which to build an instance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

from rl_core.contracts.data import Action, Array, Arrays, Decision, Episode, EpisodeKey
from rl_core.contracts.handles import Handles
from rl_core.contracts.prediction import PictureReader
from rl_core.contracts.protocols import Panel, SceneFiles, Spectator, Task

if TYPE_CHECKING:  # the renderer behind these takes a second to import
    from rl_core.control.driving import EpisodeTracker
    from rl_core.control.moves import ForceSensingRobot
    from rl_core.control.workcell import DryRun, RealWorld, Workcell
    from rl_core.sim.fake_drivers.arm_scene import FakeArmScene
    from rl_core.sim.fake_drivers.base_scene import FakeBaseScene
    from rl_core.sim.placement import BareArm, RigDesign


@runtime_checkable
class HasCurveMetrics(Protocol):
    """A task whose metrics trace an episode, such as the coverage after each round."""

    @property
    def curve_metrics(self) -> Sequence[str]:
        """The names of those metrics, in order."""


@runtime_checkable
class DrawsDecisions(Protocol):
    """A task that can draw an action that was never executed, as when a bag is replayed."""

    def draw_decision(self, observation: Arrays, decision: Decision, /) -> Sequence[Panel]:
        """Return the pictures."""


@runtime_checkable
class EditsActions(Protocol):
    """A task whose actions `rl console` draws on the camera's picture, and lets a person move."""

    def handles(self, observation: Arrays, action: Action, /) -> Handles:
        """Return the action's points."""

    def move_handle(
        self, observation: Arrays, action: Action, name: str, point: Array, /
    ) -> Action:
        """Return the action with a handle at `point`, (3,): the surface that was pointed at.

        Raise `InputError` if that means nothing. Whether the rig can serve it is checked later.
        """


@runtime_checkable
class PredictsFromPictures(Protocol):
    """A task whose first action can be chosen from one picture of a table: `rl predict`."""

    picture_mode: ClassVar[str]  # a mode that needs nothing but the picture

    def make_picture_reader(self) -> PictureReader:
        """Return what starts an episode from a picture, and explains the decision."""


@runtime_checkable
class FilmsEpisodes(Protocol):
    """A task that makes an evaluated episode's video afterwards, in place of its world."""

    def film(self, episode: Episode, spectator: Spectator, /) -> None:
        """Give `spectator` each picture."""


@runtime_checkable
class DescribesScenes(Protocol):
    """A task that tells what it made of the user's scene."""

    def scene_notes(self, files: SceneFiles, /) -> Iterable[str]:
        """Return the lines to print."""


@runtime_checkable
class SavesStarts(Protocol):
    """A task whose `make_world` takes a saved set of its starts as the scene."""

    def make_starts(self, files: SceneFiles) -> Callable[[EpisodeKey], Arrays]:
        """Return what draws the start that a key names, as finite arrays of plain numbers.

        Starts may differ in their names and shapes, but a name has one dtype.
        """


@runtime_checkable
class HasOfflineSettings(Protocol):
    """A task whose config changes for training from bags."""

    offline_settings: ClassVar[Mapping[str, Any]]


@runtime_checkable
class ReadsLogs(Protocol):
    """A task that learns from another program's files: `rl train --log`."""

    def read_log(self, path: Path, /) -> Iterable[Episode]:
        """Return the episodes there."""


@runtime_checkable
class ReadsCameraBags(Protocol):
    """A task whose `read_log` may also take a bag that no run of ours recorded."""

    reads_camera_bags: ClassVar[bool]


@runtime_checkable
class HasDefaultRig(Protocol):
    """A task that names the shipped rig on which `drivers:=sim` runs."""

    default_rig: ClassVar[str]


@runtime_checkable
class RunsOnArms(Protocol):
    """A task that runs on real arms, in the graph `TASK_real`."""

    def make_real_world(self, workcell: Workcell, /) -> RealWorld:
        """Return the task's episodes on that workcell."""


@runtime_checkable
class RunsOnBase(Protocol):
    """A task that runs on a real mobile base, in the graph `TASK_real`."""

    def make_journey(self) -> EpisodeTracker:
        """Return what keeps its episodes from odometry."""


@runtime_checkable
class HasFakeArmScene(Protocol):
    """A task that `RunsOnArms`, and has a scene for fake arms: `drivers:=sim`."""

    def make_stand_in(self, files: SceneFiles, /) -> FakeArmScene:
        """Return the scene."""


@runtime_checkable
class HasFakeBaseScene(Protocol):
    """A task that `RunsOnBase`, and has a scene for a fake base: `drivers:=sim`."""

    def make_stand_in(self, files: SceneFiles, /) -> FakeBaseScene:
        """Return the scene."""


@runtime_checkable
class ChecksReach(Protocol):
    """A task whose moves `rl rig check` can try on a rig."""

    def try_moves(self, robot: DryRun, /) -> None:
        """Make or `attempt` the moves that episodes need, and the farthest that may be chosen."""


@runtime_checkable
class RehearsesActions(Protocol):
    """A task whose actions can be tried on the planner before they are chosen or begun."""

    def rehearse(self, robot: ForceSensingRobot, action: Action, /) -> None:
        """Make an action's moves, and those that must follow it to bring the arms to `park`."""


@runtime_checkable
class KeepsToRig(Protocol):
    """A policy that passes over the actions that its rig cannot make."""

    def keep_to(self, can_make: Callable[[Arrays, Action], bool], /) -> None:
        """From now on, choose only an action for which, with its observation, this is true."""


@runtime_checkable
class DesignsRigs(Protocol):
    """A task for which `rl rig new` can lay out a workcell."""

    def design_rigs(self, arms: Sequence[BareArm], /) -> Iterable[RigDesign]:
        """Yield workcells for these arms, best first. Raise `InputError`, saying why, for none."""


@runtime_checkable
class HoldsOutEpisodes(Protocol):
    """A learner that keeps some episodes of a bag for a validation loss."""

    def hold_out(self, episode: Episode, /) -> None:
        """Keep samples that are never learned from."""


@runtime_checkable
class ReportsHeldOutLosses(Protocol):
    """A learner that measures its losses on the episodes that it held out."""

    def held_out_losses(self) -> Mapping[str, float]:
        """Return them by name."""


def curve_metrics(task: Task) -> list[str]:
    """Return the metrics that sweeps and plots show: the task's curve, or else its headline."""
    return list(task.curve_metrics) if isinstance(task, HasCurveMetrics) else [task.headline_metric]


def reads_camera_bags(task: object) -> bool:
    """Return whether a task, or its class, takes any camera's bag as a log."""
    return isinstance(task, ReadsCameraBags) and task.reads_camera_bags
