"""Builds the checkout's ROS packages with colcon, and compiles a task's kernels."""

import os
import re
import shutil
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from bootstrap.steps import Work

_WITHOUT_ROS = ("rl_core", "rl_tasks")  # the packages that a task needs in order to play


def sources(root: Path) -> list[Path | str]:
    """Return what a build depends on: files, and the names of the Python files that it links."""
    patterns = "CMakeLists.txt package.xml cmake/*.* src/*/package.xml src/*/setup.*"
    read = [
        path for each in (*patterns.split(), "src/rl_*interfaces/**/*") for path in root.glob(each)
    ]
    linked = [
        path for each in ("config", "launch", "src/rl_bringup") for path in (root / each).rglob("*")
    ]
    nodes = (root / "src/rl_nodes/rl_nodes").glob("*.py")
    linked += [path for path in nodes if b"\nNODE = " in path.read_bytes()]
    return [
        *sorted(filter(Path.is_file, read)),
        *sorted(str(path) for path in linked if "__pycache__" not in path.parts),
    ]


def repair_ros_wheels(venv: Path) -> None:
    """The ROS wheels name include folders of the machine that built them, which stops CMake."""
    headers = sysconfig.get_path("include", "posix_prefix")
    (numpy_headers,) = {path.resolve() for path in venv.glob("lib/*/*/numpy/*core/include")}
    for export in venv.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        text = export.read_text("utf-8")
        text = re.sub(r'/opt/python/[^;"]*/numpy/_?core/include', str(numpy_headers), text)
        text = re.sub(r"/opt/python/[^/]*/include/python[0-9.]*", headers, text)
        # A new file, since the old one may be a hard link into uv's cache.
        repaired = export.with_suffix(".repaired")
        repaired.write_text(text, "utf-8")
        repaired.replace(export)


def forget_unfinished(root: Path, packages: list[str]) -> None:
    """Remove those whose build was cut short: its half-written files would look up to date."""
    for name in packages:
        result = root / "build" / name / "colcon_build.rc"
        installed = root / "install" / name
        if not (installed.is_dir() and result.is_file() and result.read_text().strip() == "0"):
            shutil.rmtree(result.parent, ignore_errors=True)
            shutil.rmtree(installed, ignore_errors=True)


def build_tasks(work: Work, root: Path) -> None:
    """Build the packages that hold no ROS code, which takes seconds."""
    _build(work, root, [*_WITHOUT_ROS], "--packages-select", *_WITHOUT_ROS)


def build_rest(work: Work, root: Path, cmake_arguments: list[str], nice: int) -> None:
    """Build all the others, with any that the user has put into src/."""
    # Other tools keep folders in build/ too.
    begun = {path.parent.name for path in root.glob("build/*/colcon_command_prefix_*")}
    _build(
        work,
        root,
        [name for name in begun if name not in _WITHOUT_ROS],
        *("--packages-skip", *_WITHOUT_ROS),
        *("--cmake-args", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={root}/.venv/bin/python"),
        *(*cmake_arguments, "--no-warn-unused-cli"),
        nice=nice,
    )


def _build(work: Work, root: Path, packages: list[str], *arguments: str, nice: int = 0) -> None:
    python = root / ".venv/bin/python"
    forget_unfinished(root, packages)
    for name in packages:
        (root / "build" / name / "colcon_build.rc").unlink(missing_ok=True)
        # Links to files that have since been deleted would stay for ever.
        for path in list((root / "install" / name).rglob("*")):
            if not path.exists():
                path.unlink()
    work.run(
        *("nice", "-n", str(nice)),
        *(python, "-m", "colcon", "--log-level", "error", "build", "--symlink-install"),
        *arguments,
        env={"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"},
    )


def compile_kernels(work: Work, root: Path, task: str) -> None:
    """Play one episode, which leaves Numba's kernels and Python's bytecode in their caches."""
    folders = [
        root / "src",
        root / "src/rl_nodes",
        *(root / "build" / name for name in _WITHOUT_ROS),
    ]
    with TemporaryDirectory() as out:
        work.run(
            *(root / ".venv/bin/python", "-m", "rl_bringup", "eval", task),
            *("--episodes", "1", "--workers", "1", "--out", out),
            env={"PYTHONPATH": os.pathsep.join(map(str, folders))},
        )
