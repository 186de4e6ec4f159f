"""Small scenes and plays for the push_grasp tests."""

import cv2
import numpy as np
from setups import fresh_setup

from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.runs.loop import play_episodes

BLUE = (0.306, 0.475, 0.655)
RED = (0.9, 0.2, 0.2)
BLACK = (0.0, 0.0, 0.0)
CENTRE = np.array([-0.1, 0.0])
STILL = ["scene.shift=0", "scene.turn=0"]
BOX = """<robot name="box"><link name="only"><collision><geometry>
<box size="{} {} {}"/></geometry></collision></link></robot>"""


def key(index=0, split="packed", stream=Stream.VALIDATION):
    return EpisodeKey(stream, split, 0, index)


def line(x=0.0, y=0.0, color=RED, name="cube.urdf", yaw=0.0, z=0.0225):
    """`x` and `y` are from the middle of the workspace."""
    return " ".join(map(str, [name, *color, 0.5 + x, y, z, 0, 0, yaw]))


def arrangement(folder, *lines):
    (folder / "cube.urdf").write_text(BOX.format(0.045, 0.045, 0.045))
    (folder / "bar.urdf").write_text(BOX.format(0.12, 0.03, 0.045))
    (folder / "scene.txt").write_text("\n".join(lines) + "\n")
    return folder / "scene.txt"


def setup_for(scene=None, *overrides, policy="random", **options):
    """A policy that learns is untrained, and has only its masks to go by."""
    return fresh_setup(
        "push_grasp", policy=policy, scene=scene, overrides=[*STILL, *overrides], **options
    )


def grasp(x=0.0, y=0.0, yaw=0.0, z=0.01):
    return Action("grasp", {"position": np.append(np.add(CENTRE, (x, y)), z), "yaw": np.array(yaw)})


def push(start, end):
    ends = (np.append(CENTRE + point, 0.01) for point in (start, end))
    return Action("push", dict(zip(("start", "end"), ends, strict=True)))


def play(setup, keys, actor=None, explore=False):
    episodes = []
    actor = actor or setup.make_policy()
    options = {"spec": setup.task.spec, "run": "test", "explore": explore}
    play_episodes([setup.make_environment()], actor, keys, on_episode=episodes.append, **options)
    return episodes


def write_log(folder, program, actions, rewards, resets=()):
    """A bar lies along x, at x = +0.1 m from the middle, in every map."""
    height = np.zeros((224, 224), np.uint16)
    height[104:120, 140:184] = 4500
    for kind in ("color", "depth"):
        (maps := folder / "data" / f"{kind}-heightmaps").mkdir(parents=True)
        picture = height if kind == "depth" else np.dstack([height // 25] * 3).astype(np.uint8)
        for step in range(len(actions)):
            turned = picture.swapaxes(0, 1) if program == "more" else picture
            cv2.imwrite(str(maps / f"{step:06d}.0.{kind}.png"), turned)
    (folder / "transitions").mkdir()
    for name, rows in {
        "executed-action": actions,
        "reward-value": rewards,
        "clearance": resets,
    }.items():
        np.savetxt(folder / "transitions" / f"{name}.log.txt", rows)
    if program == "vpg":
        (folder / "info").mkdir()
        np.savetxt(folder / "info" / "camera-pose.txt", np.eye(4))
    return folder
