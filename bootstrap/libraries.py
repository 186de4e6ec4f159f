"""Installs libraries from where the user's pip would get them: with uv if it can, else with pip."""

import ast
import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bootstrap.steps import StepFailed, Work

TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"

_SOURCES = {"index-url", "extra-index-url", "find-links", "no-index"}
# pip's setting: the variable that tells uv the same, and what parts the items of a list there
_UV_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "client-cert": ("SSL_CLIENT_CERT", " "),
    "timeout": ("UV_HTTP_TIMEOUT", " "),
    "default-timeout": ("UV_HTTP_TIMEOUT", " "),
    "retries": ("UV_HTTP_RETRIES", " "),
}
# These change neither what is installed nor where it comes from.
_IRRELEVANT = {
    "break-system-packages",
    "config-file",  # its settings are listed too
    "disable-pip-version-check",
    "no-color",
    "no-input",
    "no-warn-script-location",
    "progress-bar",
    "require-virtualenv",
    "root-user-action",
}


def read_pip_settings(listing: str) -> dict[str, str]:
    """Return what `pip install` obeys, from the output of `pip config list`."""
    settings = {}
    for section in ("global.", "install.", ":env:."):  # the last one wins
        for line in listing.splitlines():
            if line.startswith(section):
                key, _, value = line.removeprefix(section).partition("=")
                if value := ast.literal_eval(value):  # to pip, an empty value is no value
                    settings[key] = value
    return settings


def uv_variables(pip_settings: Mapping[str, str]) -> dict[str, str] | None:
    """Return the variables with which uv acts as pip would, or None if there are none."""
    # Like pip, take the best version that any index has. The lock file pins it.
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_NO_CONFIG": "1"}
    for key, value in pip_settings.items():
        if key in _UV_VARIABLES:
            name, separator = _UV_VARIABLES[key]
            variables[name] = separator.join(map(os.path.expanduser, value.split()))
        elif key == "cache-dir":
            variables["UV_CACHE_DIR"] = str(Path(value, "uv").expanduser())
        elif key == "no-cache-dir":
            variables["UV_NO_CACHE"] = "1"
        elif key not in _IRRELEVANT and key != "constraint":
            return None
    return variables


def has_nvidia_card(root: Path = Path("/")) -> bool:
    """Return whether there is one, be it without a driver yet, or behind WSL."""
    if any((root / sign).exists() for sign in ("proc/driver/nvidia", "usr/lib/wsl/lib/libcuda.so")):
        return True
    return any(
        (device / "vendor").read_text().strip() == "0x10de"
        and (device / "class").read_text().startswith("0x03")  # a display controller
        for device in root.glob("sys/bus/pci/devices/*")
    )


def takes_cpu_torch(wish: str, pip_settings: Mapping[str, str], has_card: bool) -> bool:
    """Return whether to fetch PyTorch from its CPU index. `wish` is the value of RL_TORCH."""
    return wish == "cpu" if wish else not (has_card or _SOURCES & pip_settings.keys())


class Installer:
    """Installs into a virtual environment, at the versions of a lock file."""

    def __init__(self, venv: Path, lock: Path) -> None:
        self._venv = venv
        self._lock = lock
        self._pip = (venv / "bin/python", "-m", "pip", "--disable-pip-version-check")
        self._settings: dict[str, str] | None = None
        self._uv: dict[str, str] | None = None  # its variables, as long as it serves

    def _prepare(self, work: Work) -> dict[str, str]:
        """Return pip's settings. The first call fetches uv."""
        if self._settings is None:
            # Not through `work`, whose log is no place for the passwords in an index's address.
            listed = subprocess.run([*self._pip, "config", "list"], capture_output=True, text=True)
            if listed.returncode:
                raise StepFailed(listed.stdout + listed.stderr)
            self._settings = read_pip_settings(listed.stdout)
            if variables := uv_variables(self._settings):
                with suppress(StepFailed):  # the user's index may lack it
                    self._forget_half_installed()
                    if not self._has("uv"):
                        work.run(*self._pip, "install", "uv", "-c", self._lock)
                    self._uv = variables
        return self._settings

    def _records(self, name: str = "*") -> list[Path]:
        return list(self._venv.glob(f"lib/python*/site-packages/{name}-*.dist-info"))

    def _has(self, name: str) -> bool:
        return any((record / "INSTALLER").is_file() for record in self._records(name))

    def _forget_half_installed(self) -> None:
        """Both tools write INSTALLER last, but take a library without it for installed."""
        for record in self._records():
            if not (record / "INSTALLER").is_file():
                shutil.rmtree(record)

    def install(self, work: Work, *words: str | Path, index: str | None = None) -> None:
        """Do as `pip install WORDS`. `index` replaces pip's main index."""
        settings = self._prepare(work)
        words = (*words, "-c", self._lock)
        if self._uv:
            variables = self._uv | ({"UV_DEFAULT_INDEX": index} if index else {})
            limits = [
                word for file in settings.get("constraint", "").split() for word in ("-c", file)
            ]
            uv = (self._venv / "bin/uv", "pip", "install", "--python", self._pip[0])
            with suppress(StepFailed):  # pip may know a password or a certificate that uv does not
                self._forget_half_installed()
                work.run(*uv, *words, *limits, env=variables)
                return
        self._forget_half_installed()
        work.run(*self._pip, "install", *words, env={"PIP_INDEX_URL": index} if index else {})
        if self._uv:
            self._uv = None
            work.notes.append(f"uv failed, so pip took over. The reason is in {work.log}.")

    def install_cpu_torch(self, work: Work, wish: str, index: str = TORCH_CPU_INDEX) -> None:
        """Install PyTorch's CPU build, if that is the one to take and there is none yet."""
        if self._has("torch") or not takes_cpu_torch(wish, self._prepare(work), has_nvidia_card()):
            return
        try:
            self.install(work, "torch", "--no-deps", index=index)
        except StepFailed:
            if wish:
                raise
            work.notes.append(f"{index} cannot be reached, so PyTorch came in its usual build.")
        else:
            work.notes.append("Took PyTorch's CPU build. For CUDA, see docs/install.md.")
