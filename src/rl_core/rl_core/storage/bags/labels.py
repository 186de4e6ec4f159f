"""The file beside a bag that excludes episodes, or corrects the truth that labels come from."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt, TypeAdapter

from rl_core.config.layers import build_config, file_layer
from rl_core.config.units import check_known_quantities
from rl_core.contracts.config import Section
from rl_core.contracts.data import Array, Arrays, Transition
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.specs import Specs
from rl_core.storage.bags.bag import Bag, part_suffix
from rl_core.storage.files import BAG_FOLDER

# As people name it. Notepad adds .txt, and Windows hides that.
_LABELS_NAME = r"labels?(\.ya?ml){1,2}(\.txt)?"
_EPISODES = re.compile(r"(?:(?P<run>[^/]+)/)?(?P<first>\d{1,19})(?: *[-–] *(?P<last>\d{1,19}))?")
_READERS: dict[str, tuple[TypeAdapter[Any], str]] = {  # by NumPy's kind
    "b": (TypeAdapter(bool), "true or false"),
    "i": (TypeAdapter(int), "whole numbers"),
    "u": (TypeAdapter(NonNegativeInt), "whole numbers from 0"),
    "f": (TypeAdapter(float), "numbers"),
}


def _as_episodes(value: object) -> str:
    text = str(value).strip()
    if not _EPISODES.fullmatch(text):
        raise ValueError(f"{value!r} names no episode; write 3, 3-7 or RUN/3")
    return text


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _not_blank(value: object) -> object:
    if value is None:
        raise ValueError("it is empty; give a number, or leave the key out to mean all")
    return value


_Episodes = Annotated[str, BeforeValidator(_as_episodes)]


class _Relabel(Section):
    episode: Annotated[_Episodes | None, BeforeValidator(_not_blank)] = None  # None is all of them
    # The truth after this step; None is all of the episode's.
    step: Annotated[NonNegativeInt | None, BeforeValidator(_not_blank)] = None
    truth: Annotated[dict[str, Any], BeforeValidator(check_known_quantities)]


class _LabelsFile(Section):
    exclude: Annotated[list[_Episodes], BeforeValidator(_as_list)] = []
    relabel: Annotated[list[_Relabel], BeforeValidator(_as_list)] = []


def _labels_in(folder: Path, name: str) -> list[Path]:
    prefix = f"{re.escape(name)}[-._ ]" if name else ""
    pattern = re.compile(prefix + _LABELS_NAME, re.IGNORECASE)
    return [path for path in folder.glob("*") if pattern.fullmatch(path.name) and path.is_file()]


def find_labels(bag: Bag) -> Path | None:
    """Return NAME.labels.yaml beside the bag's file, folder or run, or labels.yaml in a folder."""
    folder = bag.parts[0].parent
    folders = [folder, folder.parent] if folder.name == BAG_FOLDER else [folder]
    found = {path for each in folders for path in _labels_in(each, "")}
    found |= {path for each in folders for path in _labels_in(each.parent, each.name)}
    if bag.path != folder:
        stem = bag.path.name[: -len(part_suffix(bag.path) or "")]
        found |= {*_labels_in(folder, stem), *_labels_in(folder, bag.path.name)}
    if len(found) > 1:
        raise InputError(f"Both {min(found)} and {max(found)} label {bag.path}. Keep one.")
    return min(found, default=None)


class Labels:
    """Applies a labels file, and remembers which runs each of its entries has named."""

    def __init__(self, bag: Bag, learning_truth: Specs) -> None:
        self.path = find_labels(bag)
        self._specs = learning_truth
        self._is_partial = bag.is_partial
        # `exclude: [1,5, 7]` names three episodes, and a truth's shape is checked.
        layers = [file_layer(self.path, check_lists=False)] if self.path else []
        self._file = build_config(_LabelsFile, {}, layers)
        self._runs: dict[tuple[str, int | None], set[str]] = {
            **{(episodes, None): set() for episodes in self._file.exclude},
            **{(each.episode, each.step): set() for each in self._file.relabel if each.episode},
        }

    def apply(self, transition: Transition) -> Transition | None:
        """Return the transition with its corrected truth, or None if it is excluded."""
        excluded = [self._matches(episodes, None, transition) for episodes in self._file.exclude]
        before = dict(transition.truth)
        after = dict(transition.next_truth)
        for each in self._file.relabel:
            if each.episode is None or self._matches(each.episode, each.step, transition):
                values = {name: self._array(name, each.truth[name], after) for name in each.truth}
                if each.step in (None, transition.step - 1):
                    before |= values
                if each.step in (None, transition.step):
                    after |= values
        return None if any(excluded) else replace(transition, truth=before, next_truth=after)

    def _matches(self, episodes: str, step: int | None, transition: Transition) -> bool:
        found = _EPISODES.fullmatch(episodes)
        assert found
        first = int(found["first"])
        last = int(found["last"] or found["first"])
        is_of_run = transition.run.startswith(found["run"] or "")
        named = is_of_run and first <= transition.episode.index <= last
        if named and step in (None, transition.step):
            self._runs[episodes, step].add(transition.run)
        return named

    def _array(self, name: str, value: Any, recorded: Arrays) -> Array:
        if name not in self._specs and name not in recorded:
            error = unknown_choice("truth", name, {*self._specs, *recorded})
            raise InputError(f"{self.path}: {error}")
        like = self._specs[name] if name in self._specs else recorded[name]
        # NumPy alone would take "no" for true, true for 1, and 1.5 for 1.
        kind = np.dtype(like.dtype).kind
        reader, wanted = _READERS.get(kind, _READERS["f"])
        try:
            given = np.array(value, object)
            if kind != "b" and any(isinstance(item, bool) for item in given.flat):
                raise ValueError("a truth value is no number")
            items = [reader.validate_python(item) for item in given.flat]
            array = np.array(items, like.dtype).reshape(given.shape)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{self.path}: {name} must be {wanted}, not {value!r}.") from error
        if array.shape != like.shape or not np.isfinite(array).all():
            raise InputError(f"{self.path}: {name} must be finite and of shape {like.shape}.")
        return array

    def check_all_used(self) -> None:
        """Raise `InputError` for an entry that has named no episode, or those of several runs."""
        for (episodes, step), runs in self._runs.items():
            name = f"episode {episodes}" + ("" if step is None else f" with a step {step}")
            if not (runs or self._is_partial):
                raise InputError(f"{self.path}: the bag has no {name}. They count from 0.")
            if len(runs) > 1:
                raise InputError(
                    f"{self.path}: {len(runs)} runs have an {name}. "
                    f"Name the run too, as in {min(runs)[:8]}/{episodes.rpartition('/')[2]}."
                )
