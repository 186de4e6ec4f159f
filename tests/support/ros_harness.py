"""Starts real processes, and listens to them from a real node."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import rclpy
from ament_index_python import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from setups import shipped_setup

from rl_bringup.graphs import GraphNode
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.loop import play_episodes
from rl_nodes.common.broken_ports import remove_broken_ports

PATIENCE = 600  # seconds; only a hang takes this long, however busy the machine


def wait_until(condition, tick=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "The awaited event never came."
        tick()
    return value


def node_command(name, **parameters):
    executable = Path(get_package_prefix("rl_nodes"), "lib", "rl_nodes", name)
    return [executable, "--ros-args", *GraphNode(name, parameters).ros_arguments("")]


def summary_of(run):
    return json.loads((run / "summary.json").read_text())


def slow_config(folder):
    """Keeps a toy graph busy for as long as a test needs."""
    (folder / "slow.yaml").write_text("world: {step_seconds: 0.05}\n")
    return f"config:={folder / 'slow.yaml'}"


class Started:
    """A command in a process group of its own, as under a shell."""

    def __init__(self, command, folder, log):
        self._out = log.with_suffix(".out")
        self._err = log.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._out.read_text(errors="replace")

    @property
    def stderr(self):
        return self._err.read_text(errors="replace")

    def wait(self):
        return self.process.wait(PATIENCE)

    def succeed(self):
        assert self.wait() == 0, self.stdout + self.stderr
        return self

    def wait_for_output(self, text):
        wait_until(lambda: text in self.stdout or self.process.poll() is not None)
        assert text in self.stdout, self.stdout + self.stderr

    def living(self):
        """The processes of the group, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                in_group = os.getpgid(process.pid) == self.process.pid
                if in_group and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def node(self, name):
        """Its process, as soon as it has one."""

        def found():
            with suppress(psutil.NoSuchProcess):  # another ended while we looked
                return [p for p in self.living() if name in (Path(w).name for w in p.cmdline()[:2])]

        (process,) = wait_until(found)
        return process

    @contextmanager
    def holding(self, name):
        """Suspend a node for a while, and the launcher too, which would end it as frozen."""
        node = self.node(name)
        self.process.send_signal(signal.SIGSTOP)
        node.suspend()
        try:
            yield
        finally:
            node.resume()
            self.process.send_signal(signal.SIGCONT)

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def kill_all(self):
        for process in self.living():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


class Probe:
    def __init__(self, domain):
        self.context = rclpy.Context()
        self.context.init(args=[], domain_id=domain)
        self.node = rclpy.create_node("probe", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def collect(self, topic):
        messages = []
        self.node.create_subscription(topic.message_type, topic.name, messages.append, topic.qos)
        return messages

    def publisher(self, topic):
        """Returns once somebody listens."""
        publisher = self.node.create_publisher(
            topic.message_type, topic.name, topic.offered or topic.qos
        )
        self.spin_until(publisher.get_subscription_count)
        return publisher

    def spin_until(self, condition):
        return wait_until(condition, lambda: self.executor.spin_once(0.05))

    def result(self, future):
        self.spin_until(future.done)
        return future.result()

    def call(self, service_type, name, request):
        client = self.node.create_client(service_type, name)
        self.spin_until(client.service_is_ready)
        time.sleep(0.5)  # for the server to discover the client in turn
        return self.result(client.call_async(request))


@contextmanager
def own_domain():
    """A DDS domain that no other test on this machine is using."""
    with socket.socket(socket.AF_UNIX) as claim, pytest.MonkeyPatch.context() as patch:
        for number in range(40, 100):
            try:
                claim.bind(f"\0ros2-robot-learning-tests/{number}")
                break
            except OSError:
                continue
        patch.setenv("ROS_DOMAIN_ID", str(number))
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            patch.delenv(name, raising=False)
        remove_broken_ports()  # the last test killed its processes
        yield number


def record(folder, graph, *words):
    with own_domain():
        command = ["rl", "launch", graph, "record:=true", "pictures:=false", "out:=run", *words]
        Started(command, folder, folder / "output").succeed()
    return folder / "run"


KEY = EpisodeKey(Stream.TRAIN, "near", 0, 0)


def toy_episode(index):
    setup = shipped_setup("toy", policy="random")
    played = []
    play_episodes(
        [setup.make_environment()],
        setup.make_policy(),
        [replace(KEY, index=index)],
        spec=setup.task.spec,
        run="test",
        explore=True,
        on_episode=played.extend,
    )
    return played


def figures(reports):
    return {each.key: each.value for each in reports[-1].status[0].values} if reports else {}
