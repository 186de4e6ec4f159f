"""The graph's names and qualities of service. Names are relative, so a namespace holds a rig."""

from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from tf2_msgs.msg import TFMessage

from rl_interfaces.msg import Observation, RobotFeedback, RunConfig, Transition, Truth, Weights


@dataclass(frozen=True)
class Topic:
    """What both ends of a topic must agree on."""

    name: str
    message_type: type
    qos: QoSProfile


# All are reliable: with Fast DDS's defaults, best effort delivers no large image at all.
_NEWEST = QoSProfile(depth=1)
_QUEUED = QoSProfile(depth=100)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LOSSLESS = QoSProfile(history=HistoryPolicy.KEEP_ALL)

FEEDBACK = Topic("robot_feedback", RobotFeedback, _LATCHED)
JOINT_STATES = Topic("joint_states", JointState, _LATCHED)
TRUTH = Topic("truth", Truth, _LATCHED)
OBSERVATION = Topic("observation", Observation, _LATCHED)
TRANSITIONS = Topic("transitions", Transition, _LOSSLESS)
RUN_CONFIG = Topic("run_config", RunConfig, _LATCHED)
WEIGHTS = Topic("weights", Weights, _LATCHED)
TF = Topic("tf", TFMessage, _QUEUED)
POINTS = Topic("perception/points", PointCloud2, _NEWEST)
MAPS = {name: Topic(f"perception/{name}", Image, _NEWEST) for name in ("color", "height", "mask")}
# The spectator's pictures, stamped with simulated time. They are drawn only for subscribers.
VIEW = Topic("view/image", Image, _QUEUED)
# The same pictures; while this topic has a subscriber, the simulator keeps to the clock.
PACED_VIEW = Topic("view/paced", Image, _NEWEST)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, _QUEUED)

RESET = "reset"
EXECUTE_PRIMITIVE = "execute_primitive"
SELECT_ACTION = "select_action"
SAVE_LEARNER = "learner/save"


def camera_topics(camera: str) -> dict[str, Topic]:
    """Return a camera's `color`, `depth` and `info`, named as realsense2_camera names them."""
    prefix = f"camera/{camera}"
    return {
        "color": Topic(f"{prefix}/color/image_raw", Image, _NEWEST),
        "depth": Topic(f"{prefix}/aligned_depth_to_color/image_raw", Image, _NEWEST),
        "info": Topic(f"{prefix}/color/camera_info", CameraInfo, _NEWEST),
    }
