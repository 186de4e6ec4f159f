"""Every node parameter, with its default and description. Launch arguments are made of these.

`ros2 launch` imports this in a Python that may lack our libraries, so it uses none.
"""

from dataclasses import dataclass

from rl_core.contracts.errors import InputError

Value = str | bool | int | float

DRIVER_KINDS = ("real", "sim")


@dataclass(frozen=True)
class Parameter:
    """A setting whose type is that of its default."""

    default: Value
    description: str
    limits: tuple[float, float] | None = None  # inclusive

    def checked(self, name: str, value: Value) -> Value:
        """Return `value`; raise `InputError` if it lies outside the limits."""
        if self.limits and not self.limits[0] <= float(value) <= self.limits[1]:
            raise InputError(
                f"{name}:={value} is out of range. Give {self.limits[0]} to {self.limits[1]}."
            )
        return value

    def parse(self, name: str, text: str) -> Value:
        """Return the value of `name:=text`."""
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false", "1", "0"):
                raise InputError(f"{name}:={text} is not a truth value. Give true or false.")
            return text.lower() in ("true", "1")
        try:
            return self.checked(name, type(self.default)(text))
        except (ValueError, OverflowError) as error:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            raise InputError(f"{name}:={text} is not {kind}, such as {self.default}.") from error


PARAMETERS = {
    "task": Parameter("", "The registered task."),
    "episodes": Parameter(3, "How many episodes to play.", (1, 10**9)),
    "seed": Parameter(0, "Decides the scenes and every random choice.", (0, 2**32 - 1)),
    "out": Parameter("", "The run folder. Empty: a new one under runs/."),
    "policy": Parameter("", "The policy. Empty: the checkpoint's, or else the task's default."),
    "checkpoint": Parameter("", "A weights file or a run folder. Empty: the shipped weights."),
    "shipped_weights": Parameter(True, "False: without a checkpoint, learn from nothing."),
    "split": Parameter("", "The kind of scene. Empty: the task's default."),
    "scene": Parameter("", "Your own scene file, in place of generated scenes."),
    "assets": Parameter("", "The folder of your own objects. Empty: beside `scene`."),
    "mode": Parameter("", "The task's variant. Empty: its default."),
    "config": Parameter("", "A YAML file of settings that replace the defaults."),
    "device": Parameter("cpu", "The PyTorch device of policy and learner."),
    "learn": Parameter(False, "Explore training scenes, and learn from them as they are played."),
    "explore": Parameter(False, "Explore training scenes, as `learn` does, but start no learner."),
    "record": Parameter(False, "Write a bag to OUT/bag, with the frames that decisions used."),
    "full_streams": Parameter(
        False, "With `record`: every frame, the weights and diagnostics too."
    ),
    "bag": Parameter("", "The bag to play: a folder or a file."),
    "mapping": Parameter("", "A YAML file that names the topics of a camera-only bag."),
    "rate": Parameter(0.0, "The bag's seconds per second. 0: as fast as the nodes go.", (0, 1000)),
    "pictures": Parameter(True, "False: save the time that the video and report.html take."),
    "speed": Parameter(
        1.0, "Simulated seconds per second, live or with drivers:=sim.", (0.01, 1000)
    ),
    "timeout": Parameter(180.0, "Seconds to wait for another node.", (0.1, 86400)),
    "use_sim_time": Parameter(False, "Follow /clock, such as that of a simulator as the drivers."),
    "rig": Parameter("", "A rig file, or the name of one in config/rigs."),
    "drivers": Parameter("real", "real, or sim: fake drivers take the place of the rig's."),
    "approve": Parameter("auto", "An operator approves each action. auto: with real drivers."),
    "unaided": Parameter(False, "The robot itself prepares the table between episodes."),
    "item": Parameter("", "The name of what is on the table, to measure it only once."),
    "own_clock": Parameter(False, "Run at `speed`, and publish the clock."),
    "console_host": Parameter("127.0.0.1", "The address at which the console listens."),
    "console_port": Parameter(0, "The console's port. 0: the first free from 8765.", (0, 65535)),
    "launched": Parameter(False, "The console is part of its graph, and slows it to `speed`."),
    "answer": Parameter("", "The one answer to send. Empty: read answers from the terminal."),
    "camera": Parameter("", "The camera to calibrate. Empty: the only one."),
    "arm": Parameter("", "The arm that holds the board. Empty: the first with a gripper."),
    "board": Parameter("5x4x48", "The ChArUco board: columns, rows, and millimetres a square."),
    "views": Parameter(20, "How many views of the board to take.", (6, 200)),
    "manual": Parameter(False, "A person guides the arm between views, and nothing is sent."),
}
