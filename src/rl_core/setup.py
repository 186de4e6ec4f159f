"""Installs rl_core as an ament_python package."""

from setuptools import find_packages, setup

setup(
    name="rl_core",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"": ["py.typed", "**/*.yaml", "**/*.html", "**/*.j2", "**/*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rl_core"]),
        ("share/rl_core", ["package.xml"]),
    ],
    zip_safe=False,
)
