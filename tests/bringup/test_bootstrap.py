"""What ./rl sets up: which steps a command needs, their order, and where libraries come from."""

import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from paths import REPOSITORY

sys.path.append(str(REPOSITORY))

from bootstrap import libraries, workspace
from bootstrap.libraries import Installer, read_pip_settings, takes_cpu_torch, uv_variables
from bootstrap.plan import Needs, missing_steps, needs_of
from bootstrap.steps import Step, StepFailed, Work, run_steps


@pytest.mark.parametrize(
    ("words", "needs"),
    [
        ("", Needs(None, drivers=False, tools=False, peers=False)),
        ("launch cloth_sim gui:=true", Needs("cloth", drivers=False, tools=False, peers=False)),
        ("launch cloth_real", Needs("cloth", drivers=True, tools=False, peers=False)),
        ("eval cloth --help", Needs(None, drivers=False, tools=False, peers=False)),
        ("train pixels --cluster=head:1", Needs("pixels", drivers=False, tools=True, peers=False)),
        ("doctor", Needs(None, drivers=True, tools=False, peers=False)),
        ("test", Needs(None, drivers=True, tools=True, peers=False)),
        ("exec ruff check", Needs(None, drivers=True, tools=True, peers=False)),
        ("bench --json cloth", Needs(None, drivers=True, tools=True, peers=True)),
    ],
)
def test_a_command_gets_what_it_needs(words, needs):
    assert needs_of(words.split()) == needs


@pytest.mark.process
@pytest.mark.ci
def test_a_simulation_and_the_command_line_import_nothing_that_their_set_up_leaves_out():
    standard = (REPOSITORY / "src/rl_standard_interfaces").glob("*/package.xml")
    absent = {path.parent.name for path in standard} - {"tf2_msgs"} | {"ray", "stable_baselines3"}
    code = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
from rl_nodes import console, episode_runner, learner, perception, policy, recorder, sim_bridge
from rl_bringup import cli, preflight, supervisor
cli.build_parser()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_the_steps_whose_inputs_have_changed_are_repeated(tmp_path):
    state = tmp_path / "state"
    for folder in ("state", "requirements", "config", "src/rl_tasks/rl_tasks/cloth"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "src/rl_tasks/rl_tasks/cloth/task.py").touch()
    for path in (REPOSITORY / "requirements").iterdir():
        (tmp_path / "requirements" / path.name).touch()

    def set_up(words):
        steps = missing_steps(tmp_path, state, "ros-wheels", needs_of(words.split()))
        for step in steps:
            (state / step.name).write_text(step.inputs)
        for name in (
            "build/rl_tasks",
            "install/rl_tasks",
            "build/rl_bringup",
            "install/rl_bringup",
        ):
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        return [step.name for step in steps]

    assert set_up("launch cloth_sim") == ["ros", "libraries", "packages", "workspace", "kernels"]
    assert set_up("launch cloth_sim") == []
    assert set_up("test") == ["workspace", "tools"]
    assert set_up("launch cloth_sim") == []
    (tmp_path / "requirements/product.in").write_text("numpy\n")
    assert set_up("eval cloth") == ["libraries"]
    (tmp_path / "config/new.yaml").touch()
    assert set_up("test") == ["packages", "workspace"]
    (tmp_path / "install/rl_bringup").rmdir()
    assert set_up("test") == ["workspace"]


def test_steps_run_side_by_side_and_go_on_after_a_failure(tmp_path, capsys):
    both = threading.Barrier(2, timeout=60)
    performed = []

    def command(code):
        return lambda work: work.run(sys.executable, "-S", "-c", code)

    def steps(third):
        return [
            Step("a", "A", "1", lambda _: performed.append(both.wait())),
            Step("b", "B", "1", lambda _: performed.append(both.wait())),
            Step("c", "C", "1", command(third), after=("a", "b")),
            Step("d", "D", "1", command("print('chatter')"), after=("c",)),
            Step("e", "E", "1", command("raise SystemExit(1)"), essential=False),
        ]

    assert not run_steps(steps("raise SystemExit('no space left')"), tmp_path)
    assert "no space left\nrl: [3/5] C: failed" in capsys.readouterr().err
    left = [step for step in steps("pass") if not step.is_done(tmp_path)]
    assert [step.name for step in left] == ["c", "d", "e"]
    assert run_steps(left, tmp_path)
    out, err = capsys.readouterr()
    assert (out, len(performed)) == ("", 2)
    assert "D: done" in err and "chatter" not in err
    assert (tmp_path / "d.log").read_text() == "chatter\n"


def test_an_interrupted_build_keeps_only_its_finished_packages(tmp_path):
    results = {"finished": "0\n", "failed": "2\n", "interrupted": "SIGINT\n", "killed": None}
    for name, result in results.items():
        for folder in ("build", "install"):
            (tmp_path / folder / name).mkdir(parents=True)
        if result:
            (tmp_path / "build" / name / "colcon_build.rc").write_text(result)
    workspace.forget_unfinished(tmp_path, [*results, "new"])
    assert [path.name for path in tmp_path.glob("*/*")] == ["finished"] * 2


def test_uv_is_told_what_pip_would_obey():
    settings = read_pip_settings(
        ":env:.index-url='file:///env'\n:env:.cert=''\n:env:.no-color='1'\n"
        "download.timeout='1'\nglobal.index-url='file:///global'\nglobal.cert='/ours.pem'\n"
        "global.find-links='/global'\ninstall.find-links='\\n/one\\n/two'\n"
    )
    assert uv_variables(settings) == uv_variables({}) | {
        "UV_DEFAULT_INDEX": "file:///env",
        "UV_FIND_LINKS": "/one,/two",
        "SSL_CERT_FILE": "/ours.pem",
    }


@pytest.mark.parametrize("key", ["no-index", "proxy", "only-binary", "a-later-option"])
def test_a_setting_that_uv_is_not_told_leaves_the_work_to_pip(key):
    assert uv_variables({key: "1"}) is None


@pytest.mark.parametrize(
    ("wish", "settings", "has_card", "cpu"),
    [
        ("", {"timeout": "60"}, False, True),
        ("", {}, True, False),
        ("", {"index-url": "file:///mirror"}, False, False),
        ("", {"find-links": "/wheels"}, False, False),
        ("cuda", {}, False, False),
        ("cpu", {"index-url": "file:///mirror"}, True, True),
    ],
)
def test_which_pytorch(wish, settings, has_card, cpu):
    assert takes_cpu_torch(wish, settings, has_card) == cpu


@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [("0x10de", "0x030200", True), ("0x10de", "0x020000", False), ("0x8086", "0x030000", False)],
)
def test_a_card_is_found_without_its_driver(vendor, kind, found, tmp_path):
    device = tmp_path / "sys/bus/pci/devices/0000:01:00.0"
    device.mkdir(parents=True)
    (device / "vendor").write_text(f"{vendor}\n")
    (device / "class").write_text(f"{kind}\n")
    assert libraries.has_nvidia_card(tmp_path) == found


def publish(index, name, version, *requires):
    """Add a wheel to a package index in a folder, and return the index's address."""
    file = f"{name}-{version}-py3-none-any.whl"
    (index / name).mkdir(parents=True)
    (index / name / "index.html").write_text(f'<a href="{file}">{file}</a>')
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {each}" for each in requires]
    with zipfile.ZipFile(index / name / file, "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return index.as_uri()


@pytest.mark.process
@pytest.mark.parametrize("tool", [pytest.param("uv", marks=pytest.mark.ci), "pip"])
def test_libraries_come_from_the_users_index_and_pytorch_from_its_own(tool, tmp_path, monkeypatch):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    ours = Path(pytest.__file__).parents[1]
    (packages / "pip").symlink_to(ours / "pip")
    if tool == "uv":
        uv = pytest.importorskip("uv")
        (venv / "bin/uv").symlink_to(uv.find_uv_bin())
        (record,) = ours.glob("uv-*.dist-info")
        (packages / record.name).symlink_to(record)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    publish(tmp_path / "mirror", "torch", "2.0", "cuda")
    monkeypatch.setenv("PIP_INDEX_URL", publish(tmp_path / "mirror", "small", "1.0", "torch"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_CACHE_DIR", str(tmp_path / "cache"))
    lock = tmp_path / "lock"
    lock.write_text("torch==2.0\n")
    (packages / "small-1.0.dist-info").mkdir()  # as an interruption leaves it
    installer = Installer(venv, lock)
    work = Work(tmp_path / "log")

    installer.install_cpu_torch(work, "cpu", publish(tmp_path / "cpu", "torch", "2.0+cpu"))
    installer.install(work, "small")

    for name in ("small-1.0", "torch-2.0+cpu"):
        assert (packages / f"{name}.dist-info/INSTALLER").read_text().strip() == tool
    with pytest.raises(StepFailed, match="No matching distribution found for absent"):
        installer.install(work, "absent")
