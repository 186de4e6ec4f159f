"""One cloth on a table, as camera drivers publish it. It shares no optics with the product."""

import struct
import zlib
from dataclasses import dataclass, replace

import cv2
import numpy as np
from bag_forms import TYPES, write_mcap
from scipy.spatial.transform import Rotation
from tabletop_scenes import BLUE, WOOD, Sheet

from rl_core.storage.bags.records import Channel, Record

CLOTH = Sheet(0.5, 0.4, z=0.005, centre=(0.14, 0.1))
SENSOR = (640, 480)
FOCAL = 440.0
POSITION = (0.0, 0.0, 1.2)
LOOKING_DOWN = Rotation.from_euler("xyz", (np.pi + 0.08, 0.05, 0.2))
_BARREL = (-0.28, 0.09, 0.001, -0.001, -0.01)
_RATIONAL = (0.4, -0.1, 0.001, 0.002, 0.02, 0.7, -0.05, 0.03)
LENSES = [
    ("", ()),
    ("plumb_bob", (0.0,) * 5),
    ("plumb_bob", _BARREL[:4]),
    ("plumb_bob", _BARREL),
    ("plumb_bob", (*_BARREL, 0, 0, 0)),
    ("plumb_bob", (0.15, -0.05, 0, 0, 0)),
    ("rational_polynomial", _BARREL),
    ("rational_polynomial", _RATIONAL),
    ("rational_polynomial", (*_RATIONAL, 0.01, 0.002, -0.01, 0.001)),
    ("rational_polynomial", (*_RATIONAL, 0.01, 0.002, -0.01, 0.001, 0.02, -0.01)),
    ("equidistant", (-0.04, 0.01, -0.003, 0.001)),
    ("fisheye", (0.05, 0.01, 0, 0, 0)),
]
_PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
_PLAIN = ("rgb", "bgr", "rgba", "bgra", *(f"bayer_{pattern}" for pattern in _PATTERNS))
COLORS = [f"{name}{bits}" for name in _PLAIN for bits in (8, 16)]
COLORS += ["8UC3", "8UC4", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
COLOR_TRANSPORTS = ("", "jpeg", "png", "zstd")
DEPTH_TRANSPORTS = ("", "png", "rvl", "tiff", "zstd")
DEPTHS = [("16UC1", 0.001), ("mono16", 0.001), ("16UC1", 0.0001), ("32FC1", 1), ("32FC1", 0.001)]


@dataclass(frozen=True)
class Form:
    lens: tuple = LENSES[1]
    color_rectified: bool = False
    depth_rectified: bool = False
    projection: tuple = (1.0, 0.0, 0.0)  # P against K: a zoom, and a shift in pixels
    turn: tuple = (0.0, 0.0, 0.0)  # R, as a rotation vector
    baseline: float = 0.0
    binning: tuple = (2, 2)
    roi: tuple = (0, 0, 0, 0)
    color: str = "rgb8"
    color_transport: str = ""
    depth: tuple = DEPTHS[0]
    depth_transport: str = ""
    body_frame: bool = False

    @classmethod
    def random(cls, rng):
        def pick(choices):
            return choices[rng.integers(len(choices))]

        depth = pick(DEPTHS)
        is_stereo = rng.random() < 0.3
        color_rectified = rng.random() < 0.5
        return cls(
            lens=pick(LENSES),
            color_rectified=color_rectified,
            depth_rectified=color_rectified ^ (rng.random() < 0.2),
            projection=(rng.uniform(0.85, 1.05), *rng.uniform(-12, 12, 2)),
            turn=tuple(is_stereo * rng.uniform(-0.03, 0.03, 3)),
            baseline=is_stereo * pick((0, 0.06)),
            binning=pick([(0, 0), (1, 1), (2, 2), (2, 1)]),
            roi=pick([(0, 0, 0, 0), (0, 0, *SENSOR), (130, 30, 480, 400), (101, 7, 520, 420)]),
            color=pick(COLORS),
            color_transport=pick(COLOR_TRANSPORTS),
            depth=depth,
            # compressedDepth keeps floats only up to 10.
            depth_transport=pick(DEPTH_TRANSPORTS[3 * (depth == ("32FC1", 0.001)) :]),
            body_frame=rng.random() < 0.2,
        )

    @property
    def k(self):
        return np.array([[FOCAL, 0, 324.0], [0, 1.01 * FOCAL, 236.0], [0, 0, 1]])

    @property
    def p(self):
        zoom, right, down = self.projection
        focal = zoom * FOCAL
        shift = -focal * self.baseline
        return np.array([[focal, 0, 324 + right, shift], [0, focal, 236 + down, 0], [0, 0, 1, 0]])

    def topic(self, part):
        name = "image_rect" if getattr(self, f"{part}_rectified") else "image_raw"
        transport = getattr(self, f"{part}_transport")
        suffix = {"": "", "zstd": "/zstd"}.get(transport, "/compressed")
        if part == "depth" and transport in ("png", "rvl"):
            suffix = "/compressedDepth"
        return f"/camera/{part}/{name}{suffix}"

    def settings(self):
        """What a mapping or a rig file says about the camera."""
        found = {part: self.topic(part) for part in ("color", "depth")} | {"info": "/camera/info"}
        if self.depth not in (DEPTHS[0], DEPTHS[1], DEPTHS[3]):
            found["depth_scale"] = self.depth[1]
        return found | ({"axes": "body"} if self.body_frame else {})


def _project(rays, form):
    """Return where the lens shows rays, (N, 2) at z = 1, by OpenCV's forward model."""
    model, terms = form.lens
    points = np.column_stack([rays, np.ones(len(rays))])[:, None]
    if model in ("equidistant", "fisheye"):
        project, terms = cv2.fisheye.projectPoints, terms[:4]
    else:
        project = cv2.projectPoints
    return project(points, np.zeros(3), np.zeros(3), form.k, np.array(terms or [0.0] * 4))[0][:, 0]


def _raw_rays(columns, rows, form):
    """Invert the lens on a coarse grid, by fixed-point steps, and interpolate."""
    nodes = [np.linspace(each.min(), each.max(), 41) for each in (columns, rows)]
    wanted = np.stack(np.meshgrid(*nodes), -1).reshape(-1, 2)
    rays = (wanted - form.k[:2, 2]) / FOCAL
    for _ in range(25):
        rays = (rays + (wanted - _project(rays, form)) / FOCAL).clip(-1.5, 1.5)
    places = [(40 * (at - at.min()) / np.ptp(at)).astype(np.float32) for at in (columns, rows)]
    return cv2.remap(rays.reshape(41, 41, 2), *places, cv2.INTER_LINEAR)


def photograph(form, rectified, cloth=CLOTH):
    """Return RGB (H, W, 3) and metres (H, W)."""
    x, y, width, height = form.roi if any(form.roi) else (0, 0, *SENSOR)
    across, down = np.maximum(form.binning, 1)
    columns, rows = np.meshgrid(
        np.arange(x, x + width).reshape(-1, across).mean(1),
        np.arange(y, y + height).reshape(-1, down).mean(1),
    )
    turn = LOOKING_DOWN
    if rectified:
        rays = (np.dstack([columns, rows]) - form.p[:2, 2]) / form.p[0, 0]
    else:
        rays = _raw_rays(columns, rows, form)
        turn = turn * Rotation.from_rotvec(form.turn)
    rays = np.dstack([rays, np.ones(rows.shape)]) @ turn.as_matrix().T
    origin = POSITION + LOOKING_DOWN.apply((form.baseline, 0, 0))
    to_cloth = (cloth.z - origin[2]) / rays[..., 2]
    hit = cloth.covers(origin + rays * to_cloth[..., None])
    color = np.where(hit[..., None], np.uint8(BLUE), np.uint8(WOOD))
    return color, np.where(hit, to_cloth, -origin[2] / rays[..., 2])


def encoded(rgb, encoding):
    """Return the rows of an Image's data, by sensor_msgs/image_encodings.hpp and V4L2."""
    name = {"8UC3": "bgr8", "8UC4": "bgra8"}.get(encoding, encoding)
    if name[:3] in ("rgb", "bgr", "bay"):
        letters = name.removeprefix("bayer_").rstrip("168")
        channels = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
        pixels = channels[..., ["rgba".index(letter) for letter in letters]]
        if name.startswith("bayer"):
            rows, columns = np.indices(rgb.shape[:2])
            pixels = pixels[rows, columns, 2 * (rows % 2) + columns % 2]
        return pixels * np.uint16(257) if name.endswith("16") else pixels
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    yuv = np.rint(rgb / 255 @ np.transpose(bt601) + (16, 128, 128)).astype(np.uint8)
    luma = yuv[..., 0]
    if name.startswith("nv"):
        step = 1 if name == "nv24" else 2
        chroma = yuv[::step, ::step, [2, 1] if name == "nv21" else [1, 2]]
        return np.vstack([luma, chroma.reshape(-1, luma.shape[1])])
    chroma = yuv[:, ::2, 1:].reshape(luma.shape)
    return np.dstack([chroma, luma] if name in ("yuv422", "uyvy") else [luma, chroma])


def rvl(depth):
    numbers = []
    previous = 0
    values = depth.ravel()
    edges = np.flatnonzero(np.diff(values > 0, prepend=False, append=False))
    bounds = [0, *edges.tolist(), len(values), len(values)]
    for start, middle, end in zip(bounds[::2], bounds[1::2], bounds[2::2], strict=False):
        numbers += [middle - start, end - middle]
        for value in values[middle:end].tolist():
            step = value - previous
            previous = value
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    nibbles = {
        n: "".join(f"{int(d) + 8:x}" for d in f"{n:o}"[:0:-1]) + f"{n:o}"[0] for n in set(numbers)
    }
    digits = "".join(map(nibbles.get, numbers))
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *depth.shape[::-1], *words)


def build(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header(seconds, frame="camera"):
    time = build("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9))
    return build("std_msgs/Header", time, frame)


def image(pixels, encoding, height=None, transport=""):
    pixels = np.ascontiguousarray(pixels)
    shape = height or len(pixels), pixels.shape[1]
    step = pixels[0].nbytes
    if transport == "zstd":
        head = struct.pack("<IIBII", *shape, 0, step, len(encoding)) + encoding.encode()
        return packed("zstd", head + zlib.compress(pixels.tobytes(), 1))
    data = pixels.ravel().view(np.uint8)
    return build("sensor_msgs/Image", header(0), *shape, encoding, 0, step, data)


def packed(form, data):
    return build("sensor_msgs/CompressedImage", header(0), form, np.frombuffer(data, np.uint8))


def _file(suffix, pixels):
    return cv2.imencode(f".{suffix}", np.ascontiguousarray(pixels))[1].tobytes()


def color_message(rgb, encoding, transport=""):
    if transport in ("", "zstd"):
        return image(encoded(rgb, encoding), encoding, len(rgb), transport)
    if encoding.startswith("bayer") and transport == "png":
        return packed(f"{encoding}; png compressed ", _file("png", encoded(rgb, encoding)))
    return packed(f"{encoding}; {transport} compressed bgr8", _file(transport, rgb[..., ::-1]))


def depth_message(metres, encoding, scale, transport=""):
    counts = metres / scale
    pixels = counts.astype(np.float32) if encoding == "32FC1" else np.rint(counts).astype(np.uint16)
    if transport in ("", "zstd"):
        return image(pixels, encoding, transport=transport)
    if transport == "tiff":
        return packed(f"{encoding}; tiff compressed ", _file("tiff", pixels))
    if encoding == "32FC1":
        pixels = np.rint(10100 / pixels - 1009).astype(np.uint16)
    body = rvl(pixels) if transport == "rvl" else _file("png", pixels)
    head = struct.pack("<iff", 0, 10100, -1009)
    return packed(f"{encoding}; compressedDepth {transport}", head + body)


def messages(form, cloth=CLOTH):
    """Return `color`, `depth` and `info`."""
    views = dict.fromkeys((form.color_rectified, form.depth_rectified))
    views = {each: photograph(form, each, cloth) for each in views}
    x, y, width, height = form.roi
    roi = build("sensor_msgs/RegionOfInterest", x, y, height, width, False)
    turn = Rotation.from_rotvec(form.turn).as_matrix()
    matrices = (np.array(each, float).ravel() for each in (form.lens[1], form.k, turn, form.p))
    fields = (*SENSOR[::-1], form.lens[0], *matrices, *form.binning, roi)
    return {
        "info": build("sensor_msgs/CameraInfo", header(0), *fields),
        "color": color_message(views[form.color_rectified][0], form.color, form.color_transport),
        "depth": depth_message(views[form.depth_rectified][1], *form.depth, form.depth_transport),
    }


def tf(seconds, *, body_frame=False, position=POSITION):
    # The body's x is the optical z, and its z the optical -y.
    optical_from_body = Rotation.from_matrix([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
    turn = LOOKING_DOWN * optical_from_body if body_frame else LOOKING_DOWN
    transform = build(
        "geometry_msgs/Transform",
        build("geometry_msgs/Vector3", *position),
        build("geometry_msgs/Quaternion", *turn.as_quat()),
    )
    link = build("geometry_msgs/TransformStamped", header(seconds, "world"), "camera", transform)
    return build("tf2_msgs/TFMessage", [link])


def record(topic, seconds, message):
    if hasattr(message, "header"):
        message = replace(message, header=header(seconds))
    data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
    return Record(Channel(topic, message.__msgtype__), round(seconds * 1e9), data)


def write_bag(path, form, frames, transforms=None):
    """`frames` and `transforms` hold messages by their second. By default tf is static."""
    topics = form.settings()
    records = [record("/tf", at, each) for at, each in (transforms or {}).items()]
    if transforms is None:
        records = [record("/tf_static", 0, tf(0, body_frame=form.body_frame))]
    for at, parts in frames.items():
        records += [record(topics[part], at, message) for part, message in parts.items()]
    return write_mcap(path, sorted(records, key=lambda each: each.time))
