"""Loading a policy or a task, and the picture to ask a policy about."""

from rl_core.contracts.data import CameraFrame
from rl_core.library.arguments import (
    Overrides,
    PathLike,
    as_path,
    as_request,
    checked,
    optional_path,
)
from rl_core.perception import frame_files
from rl_core.runs import resolution
from rl_core.runs.prediction import Predictor
from rl_core.runs.setup import Setup


@checked
def load_policy(
    task: str,
    *,
    policy: str | None = None,
    checkpoint: PathLike | None = None,
    mode: str | None = None,
    rig: PathLike | None = None,
    config: PathLike | None = None,
    overrides: Overrides = (),
    device: str = "cpu",
) -> Predictor:
    """Load a policy with its weights and its perception, as `rl predict` does.

    Args:
        task: A registered task, such as `cloth`.
        policy: One of the task's policies. The default is the task's, or the checkpoint's.
        checkpoint: A run folder or a file of weights. The default is the shipped weights.
        mode: One of the task's modes. The default is one that needs no goal.
        rig: A rig file or a shipped one's name, in whose frame your poses are. Without one, the
            task's own rig is placed around what each picture shows.
        config: A YAML file of settings.
        overrides: Settings over the file's, such as `{"perception.table_height": 0}`.
        device: A PyTorch device.

    Raises:
        InputError: An argument or a file is wrong.
    """
    request = as_request(
        task,
        policy=policy,
        mode=mode,
        checkpoint=checkpoint,
        rig=rig,
        config=config,
        overrides=overrides,
        device=device,
    )
    return Predictor(request)


@checked
def read_frame(
    color: PathLike,
    depth: PathLike,
    depth_scale: float,
    intrinsics: PathLike,
    pose: PathLike | None = None,
    *,
    rectified: bool | None = None,
) -> CameraFrame:
    """Read one calibrated RGB-D picture, from the files that `rl predict` takes.

    Args:
        color: The colour picture.
        depth: Depth that is aligned to the colour: a 16-bit PNG, a float TIFF or an `.npy`.
        depth_scale: The metres in one unit of depth: 0.001 for millimetres.
        intrinsics: A 3×3 matrix as text, a ROS camera_info YAML, or Open3D's JSON.
        pose: The camera-to-world matrix as text, in metres. The world's z points up. Without it,
            z = 0 is on the table or floor that is seen.
        rectified: False undoes the lens's distortion. The default is True, unless the colour
            file's name has the word `raw`.

    Raises:
        InputError: A file cannot be used. The message says why.
    """
    return frame_files.read_frame(
        as_path(color),
        as_path(depth),
        depth_scale,
        as_path(intrinsics),
        optional_path(pose),
        rectified=rectified,
    )


@checked
def resolve(
    task: str,
    *,
    policy: str | None = None,
    checkpoint: PathLike | None = None,
    config: PathLike | None = None,
    overrides: Overrides = (),
) -> Setup:
    """Return the `config`, `task` and `weights` that `evaluate` would use with these arguments."""
    request = as_request(
        task,
        policy=policy,
        mode=None,
        checkpoint=checkpoint,
        rig=None,
        config=config,
        overrides=overrides,
    )
    return resolution.resolve(request)
