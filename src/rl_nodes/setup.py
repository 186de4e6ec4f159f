"""Installs rl_nodes as an ament_python package."""

from pathlib import Path

from setuptools import find_packages, setup

# The wheel's CMakeLists.txt finds them by the same rule.
NODES = sorted(
    file.stem for file in Path("rl_nodes").glob("*.py") if b"\nNODE = " in file.read_bytes()
)

setup(
    name="rl_nodes",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"": ["py.typed", "*.xml", "static/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rl_nodes"]),
        ("share/rl_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{node} = rl_nodes.process:main" for node in NODES]},
    zip_safe=False,
)
