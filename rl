#!/usr/bin/env bash
# Creates .venv, has bootstrap/ set up what the command needs, and runs the installed `rl`.
#
#   ./rl ARGUMENTS            run `rl ARGUMENTS`
#   ./rl exec COMMAND ...     run any command in the same environment
#
# RL_PYTHON names the interpreter to build .venv from, and RL_TORCH (cpu or cuda) its PyTorch.
# See docs/install.md.
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "$0" 2>/dev/null || echo "$0")")" && pwd -P)
venv=$root/.venv
python=$venv/bin/python
state=$venv/rl-state # what each finished step was made from

say() { echo "rl: $*" >&2; }
refuse() { say "$@"; exit 2; }
has() { command -v "$1" >/dev/null; }
is_done() { [[ -f $state/$1 && $(<"$state/$1") == "$2" ]]; }
mark_done() { echo "$2" >"$state/$1"; }

# Prints ros-installation if one is sourced, else ros-wheels.
find_ros() {
  if [[ -z ${ROS_DISTRO:-} ]] || ! has ros2; then
    echo ros-wheels
  elif [[ $ROS_DISTRO == jazzy ]]; then
    echo ros-installation
  else
    refuse "ROS 2 $ROS_DISTRO is sourced, but this needs Jazzy." \
      "Source Jazzy, or use a shell without ROS and Jazzy is installed into .venv." \
      "Drivers must run Jazzy too. Anything older needs another ROS_DOMAIN_ID than this project's," \
      "since merely discovering a Jazzy node can crash it."
  fi
}

check_platform() {
  local platform
  platform=$(uname -sm)
  [[ $platform == "Linux x86_64" || ($platform == Linux* && $ros == ros-installation) ]] ||
    refuse "ROS 2 has Python wheels only for Linux on x86-64, and this is $platform." \
      "On other Linux machines, install and source ROS 2 Jazzy, then run this again."
  [[ $root =~ ^[[:alnum:]/._+@~-]+$ ]] ||
    refuse "The ROS build tools cannot work in '$root'." \
      "Move the checkout to a path of letters, digits and . _ - only."
}

check_compiler() {
  local tool
  for tool in "${CC:-cc}" "${CXX:-c++}" make; do
    has "${tool%% *}" || refuse "ROS messages are compiled, but '$tool' is missing." \
      "Install a C++ compiler and make (Debian, Ubuntu: sudo apt install build-essential)."
  done
}

# Prints an interpreter that can hold the environment.
find_python() {
  local candidate candidates=(python3 python3.12 python3.11 python3.13 python3.10)
  # A ROS installation's compiled modules load only in the Python that runs its `ros2`.
  [[ $ros == ros-wheels ]] || candidates=("$(sed -n '1s/^#! *\([^ ]*env \)\?//p' "$(command -v ros2)")")
  [[ -z ${RL_PYTHON:-} ]] || candidates=("$RL_PYTHON")
  for candidate in "${candidates[@]}"; do
    "$candidate" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 14))' \
      2>/dev/null || continue
    "$candidate" -c 'import ensurepip, sysconfig; open(sysconfig.get_path("include") + "/Python.h")' \
      2>/dev/null || refuse "$candidate lacks its venv module or its headers." \
      "Install them (Debian, Ubuntu: sudo apt install python3-venv python3-dev)."
    echo "$candidate"
    return
  done
  refuse "This needs Python 3.10 to 3.13, and found none among: ${candidates[*]}." \
    "Install one, and name it in RL_PYTHON if it is not on the PATH."
}

create_venv() {
  local base options=()
  base=$(find_python)
  [[ -d $state || ! -e $venv ]] || refuse "$venv was not made by ./rl. Move or delete it."
  [[ $ros == ros-wheels ]] || options=(--system-site-packages)
  say "Creating .venv with $("$base" --version) ($ros)."
  rm -rf "$venv" build install
  mkdir -p "$state"
  "$base" -m venv "${options[@]}" "$venv"
}

set_up() {
  cd "$root"
  # The lock is on this script, and goes when the last process of this set-up does.
  exec 9<rl
  flock -n 9 || { say "Waiting for another ./rl to finish setting up."; flock 9; }
  trap 'say "Interrupted. Run this again to go on from there."; exit 130' INT
  if ! is_done venv "$ros $root" || [[ ! -x $python ]]; then
    check_compiler
    create_venv
    mark_done venv "$ros $root"
  fi
  [[ -x install/rl_bringup/bin/rl ]] || check_compiler
  # Without -S, the ROS wheels would start Python a second time.
  "$python" -E -S -m bootstrap "$ros" "$@"
}

ros=$(find_ros)
check_platform
[[ ${RL_TORCH:-cpu} =~ ^(cpu|cuda)$ ]] || refuse "RL_TORCH is '$RL_TORCH'. Set it to cpu or cuda."
# The wheels set their library path unless this says that a parent, of any environment, has.
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE PYTHONHOME
if [[ $ros == ros-wheels ]]; then
  export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
fi
(set_up "$@") >&2 </dev/null

export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
export ROS_AUTOMATIC_DISCOVERY_RANGE=${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}
set +u
# shellcheck source=/dev/null
source "$root/install/local_setup.bash"
if [[ ${1:-} == exec ]]; then
  (($# > 1)) || refuse "Name the command to run, as in: ./rl exec tensorboard --logdir runs"
  exec "${@:2}"
fi
exec "$root/install/rl_bringup/bin/rl" "$@"
