"""Our policy on your picture: python predict_from_picture.py [FOLDER]

The folder holds color.png, depth.png in millimetres, intrinsics.txt and pose.txt, as frame/ does.
"""

import sys
from pathlib import Path

from PIL import Image

from rl_core.api import draw_prediction, load_policy, read_frame

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("frame")
frame = read_frame(
    color=folder / "color.png",
    depth=folder / "depth.png",
    depth_scale=0.001,
    intrinsics=folder / "intrinsics.txt",
    pose=folder / "pose.txt",
)
policy = load_policy("cloth")
prediction = policy.predict(frame)

print(prediction.action.primitive, prediction.reason or "")
for name, point in prediction.action.parameters.items():
    print(f"  {name}: {point.round(3)} m")
Image.fromarray(draw_prediction(frame, prediction)).show()
