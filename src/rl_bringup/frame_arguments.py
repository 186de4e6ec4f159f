"""The arguments that name one calibrated RGB-D picture, for `rl perceive` and `rl predict`."""

import argparse
from typing import TYPE_CHECKING

from rl_bringup.arguments import user_path
from rl_core.contracts.errors import InputError

if TYPE_CHECKING:  # it imports NumPy, which `rl --help` must not wait for
    from rl_core.contracts.data import CameraFrame

_FLAT_AREAS = (1e-6, 10.0)  # m²; an area in cm² is far more


def add_frame_arguments(parser: argparse.ArgumentParser, *, needs_pose: bool = True) -> None:
    """Add the picture's files, the unit of its depth, and the flat area of the cloth in it."""
    for flag, text in (
        ("--color", "the colour picture"),
        ("--depth", "depth aligned to the colour: 16-bit PNG, float TIFF or .npy"),
        ("--intrinsics", "a 3×3 matrix as text, a ROS camera_info YAML, or Open3D's JSON"),
    ):
        parser.add_argument(flag, type=user_path, required=True, metavar="FILE", help=text)
    text = "the 4×4 or 3×4 camera-to-world matrix as text; optical frame, world z up"
    text += "" if needs_pose else " (default: z = 0 on the table or floor that is seen)"
    parser.add_argument("--pose", type=user_path, required=needs_pose, metavar="FILE", help=text)
    lens = parser.add_mutually_exclusive_group()
    for flag, rectified, text in (
        ("--raw", False, "the pictures have the lens's distortion: undo it"),
        ("--rectified", True, "the pictures are rectified (default, unless their name has `raw`)"),
    ):
        lens.add_argument(flag, action="store_const", const=rectified, dest="rectified", help=text)
    parser.add_argument(
        "--depth-scale",
        type=float,
        required=True,
        metavar="METRES",
        help="the length of one unit of depth: 0.001 for millimetres",
    )
    parser.add_argument(
        "--flat-area", type=float, metavar="M2", help="the cloth's flat area, to report coverage"
    )


def given_frame(args: argparse.Namespace) -> "CameraFrame":
    """Check the arguments of `add_frame_arguments`, and read their picture."""
    import cv2

    from rl_core.perception.frame_files import read_frame

    # Silent, since we name the cause. OpenCV 4.11, the last for NumPy 1, has this at its top level.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    if args.flat_area is not None and not _FLAT_AREAS[0] <= args.flat_area <= _FLAT_AREAS[1]:
        raise InputError(
            f"--flat-area is {args.flat_area:g}. Give a positive area in m², "
            f"of at most {_FLAT_AREAS[1]:g}."
        )
    calibration = args.depth_scale, args.intrinsics, args.pose
    return read_frame(args.color, args.depth, *calibration, rectified=args.rectified)


def given_pixel(args: argparse.Namespace, column: int, row: int) -> tuple[int, int]:
    """Return where a pixel of the colour file is in `given_frame`, which may be undistorted."""
    from rl_core.perception.frame_files import read_lens, read_picture

    picture = read_picture(args.color, "colour picture")
    lens = read_lens(args.intrinsics, args.color, picture, args.rectified)
    if not (any(lens.distortion) and 0 <= column < lens.size[0] and 0 <= row < lens.size[1]):
        return column, row
    column, row = lens.ideal_pixels([(column, row)], lens.pinhole)[0].round().astype(int).tolist()
    return column, row
