"""Finds tasks, policies, networks and gripper types through entry points, ours like anyone's.

Policies and networks are registered as `TASK.NAME`.
"""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from rl_core.contracts.errors import unknown_choice
from rl_core.contracts.protocols import PolicyKind


def _entries(group: str, prefix: str) -> dict[str, EntryPoint]:
    return {
        entry.name.removeprefix(prefix): entry
        for entry in entry_points(group=f"ros2_robot_learning.{group}")
        if entry.name.startswith(prefix)
    }


def _load(kind: str, group: str, name: str, prefix: str = "") -> Any:
    entries = _entries(group, prefix)
    if name not in entries:
        raise unknown_choice(kind, name, entries)
    return entries[name].load()


def task_names() -> list[str]:
    """Return the names of all tasks, sorted."""
    return sorted(_entries("tasks", ""))


def find_task(name: str) -> Any:
    """Return the class, a `Task`, that is registered as `name`."""
    return _load("task", "tasks", name)


def find_policy(task: str, name: str) -> PolicyKind:
    """Return a task's policy."""
    kind: PolicyKind = _load(f"{task} policy", "policies", name, f"{task}.")
    return kind


def policy_names(task: str) -> list[str]:
    """Return the names of a task's policies: those that learn, then the baselines."""
    names = _entries("policies", f"{task}.")
    return sorted(names, key=lambda name: (find_policy(task, name).make_learner is None, name))


def find_network(task: str, name: str) -> Any:
    """Return the class of one of a task's networks."""
    return _load(f"{task} network", "networks", name, f"{task}.")


def gripper_types() -> dict[str, EntryPoint]:
    """Return the installed gripper types, by name. See `rl_core.control.grippers`."""
    return _entries("grippers", "")
