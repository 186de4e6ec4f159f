"""`rl perceive`: one RGB-D picture to a point cloud, top-down maps and a covered area."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from rl_bringup.arguments import list_adder
from rl_bringup.frame_arguments import add_frame_arguments, given_frame
from rl_core.contracts.errors import InputError


def add_parser(subparsers: Any) -> None:
    summary = "Turn an RGB-D picture into a point cloud, top-down maps and a covered area."
    parser = subparsers.add_parser("perceive", help=summary, description=summary)
    add_frame_arguments(parser, needs_pose=False)
    parser.add_argument("--config", type=Path, metavar="FILE", help="perception settings as YAML")
    text = "a perception setting, such as table_height=0 or grid.cell=0.005"
    list_adder(parser)("--set", metavar="KEY=VALUE", help=text)
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the cloud and the maps here")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    """Perceive one frame, and print and save the result."""
    from rl_core.config.layers import build_config, file_layer, override_layer
    from rl_core.perception import ClothPerceptionConfig, point_cloud, top_down_maps
    from rl_core.perception.fit import fit_grid
    from rl_core.perception.table_check import table_fault
    from rl_core.storage.perception_files import check_output, perception_summary, save_perception

    if args.out:
        check_output(args.out)
    layers = [file_layer(args.config)] if args.config else []
    layers += map(override_layer, args.set)
    defaults = {**ClothPerceptionConfig().model_dump(mode="json"), "grid": {}}
    config = build_config(ClothPerceptionConfig, defaults, layers)

    frame = given_frame(args)
    cloud = point_cloud([frame])
    config = config.model_copy(update={"grid": fit_grid(frame, cloud.points, config.grid)})
    maps = top_down_maps([frame], config)
    summary = perception_summary(cloud, maps, config.grid)
    fault = table_fault(frame, args.depth_scale)
    # The table may be at any height, and the cloud is right for the pose whatever it shows.
    if fault and (fault.is_explained or fault.height is None):
        print(f"The maps and the area may mean little. {fault.message}", file=sys.stderr)
    if args.flat_area:
        summary["coverage"] = _coverage(maps.area, args.flat_area)
    if args.out:
        save_perception(args.out, cloud, maps, summary)
    print(json.dumps(summary) if args.json else _describe(summary, args.out))
    return 0


def _coverage(area: float, flat_area: float) -> float:
    from rl_core.perception.tabletop import AREA_ERROR

    if area > (1 + AREA_ERROR) * flat_area:
        raise InputError(
            f"{area:.4f} m² is covered, which a cloth with a --flat-area of {flat_area:g} m² "
            "cannot do. Give the area that this command reports for the cloth lying flat. If you "
            "did, something else was taken for cloth: see mask.png, with --out and no --flat-area."
        )
    return round(min(area / flat_area, 1.0), 6)


def _describe(summary: dict[str, Any], out: Path | None) -> str:
    grid = summary["grid"]
    lines = {
        "Points": f"{summary['points']:,}",
        "Centroid": "({:.4f}, {:.4f}, {:.4f}) m".format(*summary["centroid"]),
        "Map": f"{grid['size']}×{grid['size']} cells of {1000 * grid['cell']:g} mm, "
        "from ({:g}, {:g}) m".format(*grid["origin"]),
        "Table": f"z = {summary['table_height']:.3f} m, RGB {tuple(summary['table_color'])}",
        "Covered area": f"{summary['area']:.4f} m²",
        "Coverage": f"{summary['coverage']:.1%}" if "coverage" in summary else None,
        "Saved in": out,
    }
    return "\n".join(f"{name:<14}{value}" for name, value in lines.items() if value)
