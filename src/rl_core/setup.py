"""Installs rl_core as an ament_python package."""

from setuptools import find_packages, setup

setup(
    name="rl_core",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={
        "": ["py.typed", "**/*.yaml", "**/*.html", "**/*.j2", "**/*.jinja", "**/*.safetensors"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rl_core"]),
        ("share/rl_core", ["package.xml"]),
    ],
    entry_points={
        "ros2_robot_learning.grippers": [
            "GripperCommand = rl_core.control.grippers:GRIPPER_COMMAND",
            "ParallelGripperCommand = rl_core.control.grippers:PARALLEL_GRIPPER_COMMAND",
            "FrankaHand = rl_core.control.grippers:franka_hand",
        ]
    },
    zip_safe=False,
)
