"""Looks up poses in a bag whose tf may come long after the pictures that need it."""

from collections.abc import Iterator
from contextlib import suppress

from rl_core.contracts.data import Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.records import Record
from rl_core.storage.bags.steps import TF_TYPES
from rl_core.storage.messages.sensors import add_transforms

_LOOK_AHEAD = 120 * 10**9  # nanoseconds


def _add(tree: TransformTree, record: Record) -> None:
    add_transforms(tree, record.decode(), static=record.channel.name.endswith("tf_static"))


class BagTransforms:
    """The transforms of a bag that is being read.

    Waiting for a slow one would mean keeping every picture meanwhile. So a second reader goes ahead
    for transforms alone, and only when one is missing.
    """

    def __init__(self, bag: Bag) -> None:
        self._so_far = TransformTree()
        self._ahead = TransformTree(history=2 * _LOOK_AHEAD)
        self._records: Iterator[Record] = Bag(bag.path).records()
        self._read_to = 0  # nanoseconds

    def add(self, record: Record) -> None:
        """Take a tf message that the bag's main reader has come to."""
        _add(self._so_far, record)

    def lookup(self, target: str, source: str, *, stamp: int, now: int) -> Pose:
        """As `TransformTree.lookup`, for a picture that was received at `now`."""
        with suppress(MissingTransform):
            return self._so_far.lookup(target, source, stamp)
        while True:
            with suppress(MissingTransform):
                return self._ahead.lookup(target, source, stamp)
            if not self._read_one(now + _LOOK_AHEAD):
                return self._ahead.lookup(target, source, stamp, hold=True)

    def _read_one(self, until: int) -> bool:
        """Read on to the next tf message; return whether there was one."""
        while self._read_to <= until and (record := next(self._records, None)):
            self._read_to = record.time
            if record.channel.type in TF_TYPES:
                with suppress(InputError):  # the main reader counts it
                    _add(self._ahead, record)
                return True
        return False
