"""Which steps a command needs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from bootstrap import workspace
from bootstrap.libraries import Installer
from bootstrap.steps import Step, Work

# Any other command, except the launch of a simulation, may talk to a robot's drivers.
_WITHOUT_DRIVERS = "-h --help compare eval export perceive predict rig starts table train"


@dataclass(frozen=True)
class Needs:
    """What a command needs besides the product's libraries and packages."""

    task: str | None  # the one that it plays
    drivers: bool  # the message types of robots' drivers
    tools: bool
    peers: bool


def needs_of(words: Sequence[str]) -> Needs:
    """Return the needs of `./rl WORDS`. What `exec` runs may need anything."""
    command, subject = [*(words or ["--help"]), ""][:2]
    subject = subject.removesuffix(".launch.py")
    simulates = command == "launch" and subject.endswith("_sim")
    plays = command in ("eval", "launch", "train") and not {"-h", "--help", "-s"} & {*words}
    return Needs(
        task=subject.removesuffix("_sim").removesuffix("_real") if plays else None,
        drivers=not (simulates or command in _WITHOUT_DRIVERS.split()),
        tools=command in ("bench", "exec", "test") or any(w.startswith("--cluster") for w in words),
        peers=command == "bench" and bool({"cloth", "cloth_mujoco"} & {*words}),
    )


def _digest(inputs: Iterable[Path | str]) -> str:
    parts = (each.read_bytes() if isinstance(each, Path) else each.encode() for each in inputs)
    return sha256(b"\0".join(parts)).hexdigest()


def missing_steps(root: Path, state: Path, ros: str, needs: Needs) -> list[Step]:
    """Return what is left to do. `ros` is ros-wheels or ros-installation."""
    venv = root / ".venv"
    lock = root / "requirements" / f"{ros}.lock"
    installer = Installer(venv, lock)

    def files(*names: str) -> list[Path]:
        return [root / "requirements" / name for name in names]

    def install(work: Work, lists: list[Path]) -> None:
        installer.install(work, *(word for path in lists for word in ("-r", path)))

    build_lists = files("build.in", f"{ros}.in")
    product_lists = files("product.in", "atari.in")
    tool_lists = files("tools.in")
    peer_lists = files("benchmarks.txt")
    # Once they are wanted they stay, or two kinds of command would rebuild in turn.
    drivers = state / "drivers"
    if needs.drivers and not drivers.exists():
        drivers.touch()
    cmake_arguments = [f"-DRL_DRIVER_TYPES={'ON' if drivers.exists() else 'OFF'}"]
    if ros == "ros-wheels":
        cmake_arguments.append(f"-DCMAKE_PROJECT_INCLUDE={root / 'cmake/python_types_only.cmake'}")

    def install_ros(work: Work) -> None:
        install(work, build_lists)
        if ros == "ros-wheels":
            workspace.repair_ros_wheels(venv)

    def install_product(work: Work) -> None:
        installer.install_cpu_torch(work, os.environ.get("RL_TORCH", ""))
        install(work, product_lists)

    nice = 5 if needs.task else 0  # Numba takes longer than the build, so it keeps a whole core
    built_from = _digest([lock, *build_lists, *workspace.sources(root)])
    for name, package in (("packages", "rl_tasks"), ("workspace", "rl_bringup")):
        if not all((root / folder / package).is_dir() for folder in ("build", "install")):
            (state / name).unlink(missing_ok=True)  # the user has deleted the build
    steps = [
        Step("ros", "Installing ROS's build tools", _digest([lock, *build_lists]), install_ros),
        Step(
            "libraries",
            "Installing PyTorch and the other libraries",
            _digest([lock, *product_lists]),
            install_product,
            after=("ros",),
        ),
        Step(
            "packages",
            "Registering the tasks",
            built_from,
            lambda work: workspace.build_tasks(work, root),
            after=("ros",),
        ),
        Step(
            "workspace",
            "Building the ROS packages",
            _digest([built_from, *cmake_arguments]),
            lambda work: workspace.build_rest(work, root, cmake_arguments, nice),
            after=("ros", "packages"),
        ),
    ]
    if needs.tools:
        steps.append(
            Step(
                "tools",
                "Installing the developers' tools",
                _digest([lock, *tool_lists]),
                lambda work: install(work, tool_lists),
                after=("ros", "libraries"),
            )
        )
    if needs.peers:
        steps.append(
            Step(
                "peers",
                "Installing the benchmarks' peers",
                _digest(peer_lists),
                lambda work: install(work, peer_lists),
                after=("ros", "libraries", "tools"),
                essential=False,  # a benchmark still gives its other figures
            )
        )
    missing = [step for step in steps if not step.is_done(state)]
    # The command would compile them itself, so this pays only beside the first, long build.
    task = needs.task
    if task and (root / "src/rl_tasks/rl_tasks" / task / "task.py").is_file():
        kernels = Step(
            "kernels",
            f"Compiling the {task} task",
            "",
            lambda work: workspace.compile_kernels(work, root, task),
            after=("libraries", "packages"),
            essential=False,
        )
        if missing and not (state / "workspace").exists() and not kernels.is_done(state):
            missing.append(kernels)
    return missing
