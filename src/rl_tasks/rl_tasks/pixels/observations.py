"""Finds the pictures in a Gymnasium environment's observations, and gives networks their forms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.specs import ArraySpec, SpecError, Specs

SEEN = "seen"  # an observation's pictures, (C, S, S) uint8, or else all of it as a float32 vector
VECTOR = "vector"  # what it has besides pictures, if anything

# The shortest side of a picture. What is smaller is more often a table of measurements.
_SIDE_WITH_CHANNELS = 7
_SIDE_OF_GREY = 16
_SIDE_WITHOUT_BOUNDS = 32
_LOOSEST_BOUNDS = 4096  # wider ones, such as a type's own, say nothing about the values
_WHITES = np.array([1, 16, 255, 4095, 16383, 65535])  # shares, metres, bytes and millimetres
_LONG_VECTOR = 1024
_MOST_COLORS = 4


def scaled(picture: Array, side: int) -> Array:
    """Return a picture, (H, W) or (H, W, C) uint8, as (C, side, side)."""
    picture = np.atleast_3d(picture)
    if picture.shape[:2] != (side, side):
        # OpenCV averages over areas in at most four channels at a time.
        groups = np.split(picture, range(4, picture.shape[2], 4), axis=2)
        picture = np.dstack(
            [cv2.resize(each, (side, side), interpolation=cv2.INTER_AREA) for each in groups]
        )
    return np.ascontiguousarray(picture.transpose(2, 0, 1))


@dataclass(frozen=True)
class _Leaf:
    """A space that holds no others, and the keys that lead to it."""

    keys: tuple[Any, ...]
    space: Any

    @property
    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.keys)

    def pick(self, observation: Any) -> Any:
        """Return this part of an observation; raise `ValueError` if it does not fit its space."""
        for key in self.keys:
            try:
                observation = observation[key]
            except (LookupError, TypeError) as error:
                raise ValueError(f"it gave no {self.name}") from error
        if self.space.shape is None:
            return observation
        array = np.asarray(observation)
        wanted = self.space.shape
        is_same_row = array.size == np.prod(wanted) and array.squeeze().ndim <= 1
        if array.dtype.kind not in "biuf" or not (array.shape == wanted or is_same_row):
            given = f"shape {array.shape}" if array.dtype.kind in "biuf" else type(observation)
            raise ValueError(f"its {self.name} has {given}, but its space has shape {wanted}")
        if isinstance(self.space, spaces.Discrete) and not self.space.contains(int(array.item())):
            raise ValueError(f"its {self.name} is {array}, which is not in {self.space}")
        return array.reshape(wanted).astype(int) if _is_counted(self.space) else array


def _is_counted(space: Any) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete)


def _leaves(space: Any, keys: tuple[Any, ...] = ()) -> Iterator[_Leaf]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces
        for key, part in parts.items() if isinstance(parts, Mapping) else enumerate(parts):
            yield from _leaves(part, (*keys, key))
    else:
        yield _Leaf(keys, space)


def _is_plain_picture(leaf: _Leaf) -> bool:
    space = leaf.space
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return (
        is_bytes and not leaf.keys and len(space.shape) > 1 and space.shape[2:] in ((), (1,), (3,))
    )


def _bounds(space: Any) -> tuple[Array, Array]:
    """Return the least and greatest values, each in the space's shape."""
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    return space.low.astype(float), space.high.astype(float)


def _channels_last(array: Array) -> Array:
    """Return (H, W), or (..., H, W, C) or (..., C, H, W) with a stack in front, as (H, W, C)."""
    if array.ndim == 2:
        return array[..., None]
    first, middle, last = array.shape[-3:]
    is_square_planes = middle == last > _MOST_COLORS  # such as a board game's 20 × 8 × 8
    if first == middle or (last < first and not is_square_planes):
        array = np.moveaxis(array, -1, -3)
    return array.reshape(-1, *array.shape[-2:]).transpose(1, 2, 0)


def _is_picture(leaf: _Leaf) -> bool:
    space = leaf.space
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or len(space.shape) < 2:
        return False
    low, high = _bounds(space)
    shortest = _SIDE_OF_GREY if low.ndim == 2 else _SIDE_WITH_CHANNELS
    if np.isinf(low).any() or np.isinf(high).any():
        shortest = _SIDE_WITHOUT_BOUNDS
    return min(_channels_last(low).shape[:2]) >= shortest or _is_plain_picture(leaf)


class _Picture:
    """Turns one part of an observation into bytes, with its channels last."""

    def __init__(self, leaf: _Leaf, *, keeps_bytes: bool) -> None:
        self.leaf = leaf
        low, high = map(_channels_last, _bounds(leaf.space))
        self.shape = low.shape
        self._low = low.min(axis=(0, 1))  # (C,), since depth beside colour has bounds of its own
        self._high = high.max(axis=(0, 1))
        self._is_loose = self._high / 2 - self._low / 2 >= _LOOSEST_BOUNDS / 2
        self._is_bytes = keeps_bytes or bool(((self._low == 0) & (self._high == 255)).all())

    def __call__(self, observation: Any) -> Array:
        picture = _channels_last(self.leaf.pick(observation).reshape(self.leaf.space.shape))
        if self._is_bytes and picture.dtype == np.uint8:
            return picture
        values = picture.astype(np.float32)
        if np.isnan(values).any():
            raise SpecError(f"The {self.leaf.name} holds NaN.")
        finite = np.where(np.isfinite(values), values, 0)  # infinite depth is merely far
        least = finite.min(axis=(0, 1))
        most = finite.max(axis=(0, 1))
        low, high = self._range(least, most, has_fractions=bool((finite % 1).any()))
        span = np.maximum(high - low, 1e-12)
        if ((most > high + span) | (least < low - span / 2)).any():
            raise ValueError(
                f"its {self.leaf.name} runs from {least.min():g} to {most.max():g}, but its space "
                f"from {self._low.min():g} to {self._high.max():g}"
            )
        return np.asarray(((values - low) * (255 / span)).clip(0, 255).round().astype(np.uint8))

    def _range(self, least: Array, most: Array, *, has_fractions: bool) -> tuple[Array, Array]:
        """Return the values, (C,) each, that become black and white."""
        if self._is_bytes and has_fractions and most.max() <= 1:  # divided by 255 already
            return self._low, self._high / 255
        loose = self._is_loose
        extreme = np.maximum(most, -least)[loose].max(initial=0)
        white = _WHITES[extreme <= _WHITES].min(initial=max(extreme, _WHITES[-1]))
        black = -white if (least[loose] < 0).any() else 0
        return np.where(loose, black, self._low), np.where(loose, white, self._high)


class ObservationForm:
    """Converts an environment's observations. Pictures are scaled, and stacked as channels."""

    def __init__(self, space: Any, side: int, *, find_pictures: bool) -> None:
        """Without `find_pictures`, only a bare uint8 array with its channels last is a picture."""
        self._side = side
        self._pictures = []
        self._numbers = []
        self._others = []  # such as text
        for leaf in _leaves(space):
            if _is_picture(leaf) if find_pictures else _is_plain_picture(leaf):
                self._pictures.append(_Picture(leaf, keeps_bytes=not find_pictures))
            elif _has_fixed_size(leaf.space):
                self._numbers.append(leaf)
            else:
                self._others.append(leaf)

    @property
    def specs(self) -> Specs:
        """The arrays that `convert` returns. There are none if nothing has a fixed size."""
        specs = []
        if self._pictures:
            channels = sum(picture.shape[2] for picture in self._pictures)
            specs.append(ArraySpec("uint8", (channels, self._side, self._side)))
        if self._numbers:
            size = sum(spaces.flatdim(leaf.space) for leaf in self._numbers)
            specs.append(ArraySpec("float32", (size,)))
        return dict(zip((SEEN, VECTOR), specs, strict=False))

    def convert(self, observation: Any) -> Arrays:
        """Return new arrays; raise `ValueError` if the observation does not fit its space."""
        arrays = []
        if pictures := [scaled(picture(observation), self._side) for picture in self._pictures]:
            arrays.append(np.concatenate(pictures))
        if rows := [spaces.flatten(leaf.space, leaf.pick(observation)) for leaf in self._numbers]:
            arrays.append(np.concatenate([np.asarray(row, np.float32) for row in rows]))
        return dict(zip((SEEN, VECTOR), arrays, strict=False))

    def notes(self) -> Iterator[str]:
        """Tell how each part is read, where the user might expect otherwise."""
        for picture in self._pictures:
            if not _is_plain_picture(picture.leaf):
                height, width, channels = picture.shape
                yield (
                    f"The {picture.leaf.name} is read as a picture, {height} high and {width} "
                    f"wide, with {channels} channel{'s' * (channels > 1)}."
                )
        for leaf in self._numbers:
            shape = leaf.space.shape or ()
            if sum(side > 1 for side in shape) > 1 or np.prod(shape) >= _LONG_VECTOR:
                yield (
                    f"The {leaf.name}, of shape {shape}, is read as a vector and not as a picture. "
                    "See the forms of pictures in docs/pixels.md."
                )
        for leaf in self._others:
            yield f"The {leaf.name} is left out, since it has no fixed size."


def _has_fixed_size(space: Any) -> bool:
    try:
        return bool(space.is_np_flattenable)
    except NotImplementedError:  # a space of the environment's own
        return False
