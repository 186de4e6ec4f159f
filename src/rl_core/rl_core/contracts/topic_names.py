"""The names of a camera's topics, which the nodes and the readers of bags must agree on."""

# Below camera/NAME/, as realsense2_camera names them.
CAMERA_PARTS = {
    "color": "color/image_raw",
    "depth": "aligned_depth_to_color/image_raw",
    "info": "color/camera_info",
}


def camera_topic(camera: str, part: str) -> str:
    """Return the relative name of a camera's `color`, `depth` or `info`."""
    return f"camera/{camera}/{CAMERA_PARTS[part]}"
