"""Ties a rig's coordinates to the tf frames that its arms' drivers publish."""

import numpy as np

from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array
from rl_core.geometry.chain import Chain
from rl_core.geometry.kinematics import Kinematics


def base_link_name(chain: Chain) -> str:
    """Return the link by which tf knows an arm's base."""
    fixed = [link for link, (carrier, _) in chain.carriers.items() if carrier == 0]
    named_base = [link for link in fixed if link.endswith(("base_link", "link0"))]
    # A description's `world` is never prefixed, and so may be another arm's too.
    not_world = [link for link in fixed if link != "world"]
    return (named_base or not_world or fixed)[0]


def base_link(rig: RigFile, arm: str) -> tuple[str, Array]:
    """Return the tf frame of an arm's base, and its pose (4, 4) in the rig's coordinates."""
    kinematics = Kinematics(rig.arms[arm])
    driver = rig.drivers.arms[arm]
    link = base_link_name(kinematics.chain)
    pose = kinematics.frames(kinematics.home)[0] @ kinematics.chain.carriers[link][1]
    if rig.arms[arm].model == "panda" and driver.joints:  # an FR3's names are the prefix's alone
        link = link.removeprefix("panda_")
    return driver.base_frame or driver.prefix + link, pose


def table_in_base(rig: RigFile) -> tuple[str, Array]:
    """Return the first arm's base frame, and the pose (4, 4) of the rig's origin in it.

    The table's frame is that base's child, since the base has a parent of its driver's choosing.
    """
    frame, pose = base_link(rig, next(iter(rig.arms)))
    return frame, np.linalg.inv(pose)
