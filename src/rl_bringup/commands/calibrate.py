"""`rl calibrate`: find a camera's pose with a ChArUco board."""

import argparse
import io
from pathlib import Path
from typing import Any

from rl_bringup.arguments import user_path, whole_number
from rl_bringup.graphs import WORKCELL_NAMESPACE, CommandGraph
from rl_bringup.rigs import add_rig_arguments, workcell_arguments
from rl_core.contracts.errors import InputError
from rl_nodes.common.parameters import PARAMETERS

_SQUARE_PIXELS = 480
_MARGIN_PIXELS = 60
_SIM_SPEED = 4.0


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("calibrate", help="find a camera's pose, for its rig file")
    add_rig_arguments(parser)
    add = parser.add_argument
    for name in ("camera", "arm", "board"):
        add(f"--{name}", default=PARAMETERS[name].default, help=PARAMETERS[name].description)
    views = PARAMETERS["views"]
    add("--views", type=whole_number(6, 200), default=views.default, help=views.description)
    add("--manual", action="store_true", help=PARAMETERS["manual"].description)
    add("--print-board", type=user_path, metavar="PDF", help="only write the board, to print")


def run(args: argparse.Namespace) -> int:
    """Calibrate, and write the pose to the rig file."""
    from rl_bringup.supervisor import Supervisor
    from rl_core.perception.charuco import parse_board
    from rl_core.perception.hand_eye import choose_camera_and_arm
    from rl_core.storage.rig_files import check_writable

    board = parse_board(args.board)
    if args.print_board:
        return _print(board, args.print_board)
    if not (args.rig and Path(args.rig).expanduser().is_file()):
        raise InputError("The pose is written to the rig file. Give --rig with your copy's path.")
    if args.manual and args.drivers == "sim":
        raise InputError("Nobody can guide a simulated arm. Leave out --manual.")
    rig, arguments = workcell_arguments(args)
    check_writable(Path(str(arguments["rig"])))
    arguments["camera"], arguments["arm"] = choose_camera_and_arm(rig, args.camera, args.arm)
    arguments |= {"board": args.board, "views": args.views, "manual": args.manual}
    arguments |= {"speed": _SIM_SPEED, "timeout": 600.0}
    graph = CommandGraph("calibrator", WORKCELL_NAMESPACE, simulated_time=True)
    return Supervisor().run(graph, arguments)


def _print(board: Any, path: Path) -> int:
    from PIL import Image

    from rl_core.storage.files import write_atomically

    if path.exists() or path.suffix.lower() != ".pdf":
        raise InputError(f"{path} exists, or does not end in .pdf. Give a new PDF's name.")
    picture = Image.fromarray(board.picture(_SQUARE_PIXELS, _MARGIN_PIXELS))
    page = io.BytesIO()
    picture.save(page, "PDF", resolution=_SQUARE_PIXELS * 0.0254 / board.square)
    write_atomically(path, page.getvalue())
    print(f"Print {path} at 100%, and check that a square is {1000 * board.square:g} mm wide.")
    return 0
