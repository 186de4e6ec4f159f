"""Installs rl_nodes as an ament_python package."""

from setuptools import find_packages, setup

NODES = [
    "bag_player",
    "base_bridge",
    "calibrator",
    "camera_bridge",
    "doctor",
    "episode_runner",
    "learner",
    "operator_console",
    "perception",
    "policy",
    "recorder",
    "robot_bridge",
    "sim_base",
    "sim_bridge",
    "sim_drivers",
    "viewer",
    "watchdog",
]

setup(
    name="rl_nodes",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"": ["py.typed", "*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rl_nodes"]),
        ("share/rl_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{node} = rl_nodes.process:main" for node in NODES]},
    zip_safe=False,
)
