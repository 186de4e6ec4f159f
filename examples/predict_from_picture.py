"""Our cloth policy on your RGB-D picture: prints its action, and can draw it."""

import argparse
from pathlib import Path

from PIL import Image

from rl_core.api import draw_prediction, load_policy, read_frame

parser = argparse.ArgumentParser(description=__doc__)
text = "a folder with the same four files as examples/frame"
parser.add_argument(
    "folder", nargs="?", type=Path, default=Path(__file__).parent / "frame", help=text
)
parser.add_argument("--picture", type=Path, help="save a picture of the action as this PNG")
args = parser.parse_args()

frame = read_frame(
    color=args.folder / "color.png",
    depth=args.folder / "depth.png",
    depth_scale=0.001,  # the depth is in millimetres
    intrinsics=args.folder / "intrinsics.txt",
    pose=args.folder / "pose.txt",
)
policy = load_policy("cloth")
prediction = policy.predict(frame)

print(prediction.action.primitive, prediction.reason or "")
for name, point in prediction.action.parameters.items():
    print(f"  {name}: {point.round(3)} m")
if args.picture:
    Image.fromarray(draw_prediction(frame, prediction)).save(args.picture)
