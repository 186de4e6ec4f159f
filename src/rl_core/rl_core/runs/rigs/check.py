"""Plays a task's moves through a rig's planner and safety stage, and lists what goes wrong."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rl_core.capabilities import ChecksReach
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_task, task_names
from rl_core.control.rehearsal import Moves, PlannedRobot, Rehearsal
from rl_core.control.trajectories import Cause, UnsafeCommand
from rl_core.control.workcell import DryRun
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.setup import Setup
from rl_core.sim.placement import unseen
from rl_core.sim.safe_planning import cautious_rehearsal
from rl_core.storage.rig_files import read_rig

LEAST_SERVED = 0.5  # of the work area
MOST_HIDDEN = 0.15  # of the work area

# A policy chooses around these, and the rig file says nothing untrue.
_AVOIDABLE = (Cause.OBSTACLE, Cause.OTHER_ARM, Cause.UNSERVED)
# Some ways between two fine places are like these. They are faults only if they are common.
_RARE = (Cause.JOINT_LIMIT, Cause.SINGULARITY, Cause.ITSELF)
_MOST_RARE = 0.1  # of all attempts
_REMEDIES = {
    Cause.REACH: "Move that arm's `base` nearer, or lower the far end of its `reach`.",
    Cause.JOINT_LIMIT: "Narrow that arm's `reach`, widen safety.joint_ranges, or give it "
    "`home_joints` that leave this joint more room.",
    Cause.SINGULARITY: "Narrow that arm's `reach` at both ends, and put its `park` inside that.",
    Cause.WORKSPACE: "Widen safety.workspace if that space is free, or else narrow `reach`.",
    Cause.TABLE: "Check that arm's `tool_length`, and that its `home_joints` have the elbow up.",
    Cause.ITSELF: "Raise the near end of that arm's `reach`, or move its `base` farther off.",
    Cause.OTHER_ARM: "Raise min_gripper_distance, or move the arms' `base` and `park` apart.",
    Cause.OBSTACLE: "Move the obstacle, or move the arm's `base` or `park` away from it.",
    Cause.UNSERVED: "Move the arms' `base`, so that their `reach` and safety.workspace cover the "
    "work area.",
    Cause.OTHER: "Check each arm's base, home_joints, park and reach.",
}
_ANEW = "`rl rig new` finds places that work."


@dataclass(frozen=True)
class Fault:
    """Something that is wrong with a rig."""

    task: str
    kind: str
    move: str  # what was tried
    detail: str
    remedy: str


@dataclass(frozen=True)
class Place:
    """A point of the work area, and what became of the moves there."""

    position: Array  # (3,) metres, world frame
    refusal: UnsafeCommand | None


@dataclass
class RigReport:
    """What a check found for one task."""

    task: str
    faults: list[Fault] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    attempts: int = 0
    avoided: list[tuple[str, UnsafeCommand]] = field(default_factory=list)  # refused, but no fault

    @property
    def served(self) -> float | None:
        """The share of the work area in which the moves can be made, if any place was tried."""
        passed = [place.refusal is None for place in self.places]
        return float(np.mean(passed)) if passed else None

    def add(self, move: str, error: UnsafeCommand) -> None:
        """Note a refusal as a fault."""
        detail = str(error).replace("Refused to move: ", "").rstrip(".")
        self.faults.append(
            Fault(self.task, error.cause.value, move, detail, _REMEDIES[error.cause])
        )


class _TrialRobot(PlannedRobot, DryRun):
    def __init__(self, rehearsal: Rehearsal, report: RigReport, *, only_needed: bool) -> None:
        super().__init__(rehearsal, rehearsal.park)
        self._report = report
        self._only_needed = only_needed

    def attempt(
        self, name: str, *ways: Moves, needed: bool = False, place: Array | None = None
    ) -> None:
        if self._only_needed and (self._report.faults or not needed):
            return
        self._report.attempts += 1
        refusal: UnsafeCommand | None = UnsafeCommand("it lies outside `reach`", Cause.UNSERVED)
        for moves in ways:
            try:
                self._rehearsal.play(moves)
            except UnsafeCommand as error:
                refusal = error
            else:
                refusal = None
                break
        if refusal and (needed or refusal.cause not in (*_AVOIDABLE, *_RARE)):
            self._report.add(name, refusal)
        elif refusal and ways:
            self._report.avoided.append((name, refusal))
        if place is not None:
            self._report.places.append(Place(place, refusal))


def examine(setup: Setup, *, only_needed: bool = False) -> RigReport:
    """Try the task's moves on its rig. `only_needed` stops at the first that would end a run."""
    task = setup.capability(ChecksReach, "has no moves to try on a rig")
    assert setup.rig
    report = RigReport(setup.task_name)
    rehearsal = cautious_rehearsal(setup.rig)
    move = "parking"
    try:
        rehearsal.check_park()
        move = "the task's moves"
        task.try_moves(_TrialRobot(rehearsal, report, only_needed=only_needed))
    except UnsafeCommand as error:
        report.add(move, error)
    rare = [each for each in report.avoided if each[1].cause in _RARE]
    if len(rare) > _MOST_RARE * report.attempts * setup.rig.is_limited:
        report.avoided = [each for each in report.avoided if each not in rare]
        for name, refusal in rare:
            report.add(name, refusal)
    if report.places:
        _judge_work_area(report, rehearsal)
    return report


def _judge_work_area(report: RigReport, rehearsal: Rehearsal) -> None:
    refusals = [place.refusal for place in report.places if place.refusal]
    if (served := report.served or 0.0) < LEAST_SERVED:
        ((cause, _),) = Counter(refusal.cause for refusal in refusals).most_common(1)
        example = next(refusal for refusal in refusals if refusal.cause is cause)
        text = f"only {served:.0%} of it is served. For one, {example}"
        report.add("the work area", UnsafeCommand(text, cause))
    points = np.array([place.position for place in report.places])
    hiders = [name for name in unseen(rehearsal.planner, points) if name]
    if (share := len(hiders) / len(points)) > MOST_HIDDEN:
        ((hider, _),) = Counter(hiders).most_common(1)
        detail = f"no camera sees {share:.0%} of it, mostly because of {hider}"
        remedy = "Move the camera or turn it toward the work area, or move what is in its way."
        report.faults.append(Fault(report.task, "view", "the work area", detail, remedy))


def rig_setup(path: Path, task: str) -> Setup:
    """Return a task on the rig in a file, with no weights."""
    return resolve(SetupRequest(task, rig=path, weights=WeightsSource.FRESH))


def examine_file(path: Path, task: str | None = None) -> list[RigReport]:
    """Check a rig file for `task`, or else for those under its `settings`, or else all that fit."""
    rig = read_rig(path)
    cautious_rehearsal(rig.model_copy(update={"safety": None}))  # a bad model is bad input
    checkable = [name for name in task_names() if isinstance(find_task(name), ChecksReach)]
    if task and not isinstance(find_task(task), ChecksReach):
        raise InputError(
            f"{task} has no moves to try on a rig. Choose from: {', '.join(checkable)}."
        )
    named = [task] if task else [name for name in rig.settings if name in checkable]
    reports = []
    unfit = []
    for name in named or checkable:
        try:
            setup = rig_setup(path, name)
            setup.make_policy()  # it refuses a rig that lacks an arm
        except InputError as error:
            detail = str(error).removeprefix("The configuration: ").rstrip(".")
            unfit.append(RigReport(name, [Fault(name, "settings", "setting up", detail, _ANEW)]))
        else:
            reports.append(examine(setup))
    return reports + unfit if named or not reports else reports


def check_rig(setup: Setup) -> None:
    """Raise `InputError` if a run's arms cannot make moves that it would ask of them.

    Within a rig's limits, policies choose around all but the needed moves. Arms that only a setting
    has changed have no such limits, and must make every move.
    """
    rig = setup.rig
    if rig is None or not isinstance(setup.task, ChecksReach):
        return
    own_rig = setup.task.config_type.model_fields["rig"].get_default(call_default_factory=True)
    if not rig.is_limited and rig.arms == own_rig.arms:
        return
    for fault in examine(setup, only_needed=rig.is_limited).faults:
        if fault.kind != "view":
            raise InputError(
                f"The rig's arms cannot make the moves of {setup.task_name}. In {fault.move}, "
                f"{fault.detail}. {fault.remedy} `rl rig check` lists every fault."
            )
