"""Starts each of a policy's networks from weights of its own. A tensor is named `ROLE.NAME`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel

from rl_core.contracts.data import Array, Weights
from rl_core.contracts.errors import InputError
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint, weights_digest


class WarmStart(BaseModel, frozen=True):
    """Where a role's first weights came from, and what they had cost."""

    path: Path
    weights: str  # the digest of all weights in that file
    samples: int | None
    minutes: float | None


def _role_of(tensor: str) -> str | None:
    role, dot, _ = tensor.partition(".")
    return role if dot else None


def roles_of(weights: Weights) -> set[str]:
    """Return the roles that `weights` have."""
    return {role for name in weights.tensors if (role := _role_of(name))}


def check_roles(wanted: Iterable[str], weights: Weights, owner: str) -> None:
    """Raise `InputError` unless `weights`, which belong to `owner`, have every wanted role."""
    roles = sorted(roles_of(weights))
    for role in wanted:
        if role not in roles:
            remedy = f"Its roles are: {', '.join(roles)}" if roles else "Use --checkpoint instead"
            raise InputError(f"{owner} has no role {role!r} to warm-start. {remedy}.")


def merge_roles(
    task: str, base: Weights | None, sources: Mapping[str, Path]
) -> tuple[Weights, dict[str, WarmStart]]:
    """Return `base` with each role replaced by that of its file or run, and their origins."""
    tensors: dict[str, Array] = dict(base.tensors) if base else {}
    origins = {}
    for role, source in sources.items():
        path = find_checkpoint(source).resolve()
        stored = read_checkpoint(path, task)
        check_roles([role], stored.weights, str(path))
        tensors = {name: array for name, array in tensors.items() if _role_of(name) != role}
        tensors |= {k: array for k, array in stored.weights.tensors.items() if _role_of(k) == role}
        origins[role] = WarmStart(
            path=path,
            weights=weights_digest(stored.weights),
            samples=stored.card.get("samples"),
            minutes=stored.card.get("minutes"),
        )
    return Weights(base.version if base else 0, tensors), origins


def check_same_sources(
    run: Path, recorded: Mapping[str, WarmStart], sources: Mapping[str, Path]
) -> None:
    """Raise `InputError` if a run is resumed with a warm start that it did not begin with."""
    for role, source in sources.items():
        if role not in recorded or not recorded[role].path.is_relative_to(source.resolve()):
            raise InputError(
                f"The run in {run} did not take {role!r} from {source}. "
                "Resume it without --warm-start, or start a new run."
            )
