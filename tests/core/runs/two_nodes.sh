#!/usr/bin/env bash
# Runs a script beside two Ray nodes. Start it in new user, network, mount and PID namespaces: the
# nodes then reach only each other, and end with it.
#
# The second node cannot see $HIDDEN. `kill -9 $SECOND` switches its machine off.
set -euo pipefail
export RAY_USAGE_STATS_ENABLED=0 RAY_TMPDIR=/dev/shm RAY_worker_niceness=0
export RAY_health_check_initial_delay_ms=0 RAY_health_check_period_ms=2000
mount -t tmpfs tmpfs /dev/shm
RAY_AUTH_TOKEN=$(HOME=/dev/shm ray get-auth-token --generate)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
node=(--num-cpus 1 --object-store-memory 200000000 --disable-usage-stats)

ip link set lo up
unshare --net --mount --pid --fork --kill-child --mount-proc bash -ec '
  mount -t tmpfs tmpfs "$HIDDEN"
  until ip link show second 2>/dev/null >&2; do sleep 0.1; done
  ip link set lo up
  ip address add 10.77.0.2/24 dev second
  ip link set second up
  mount -t tmpfs tmpfs /dev/shm
  exec ray start --address 10.77.0.1:6379 --node-ip-address 10.77.0.2 --block "$@"
' second "${node[@]}" >&2 &
export SECOND=$!
# A cable vanishes with either of its machines, so the head's address is on a switch.
ip link add switch type bridge
ip link add first type veth peer name second
ip link set first master switch up
ip link add spare master switch type veth peer name unused
ip link set spare up
ip link set unused up
ip address add 10.77.0.1/24 dev switch
ip link set switch up
ray start --head --node-ip-address 10.77.0.1 --include-dashboard false "${node[@]}" >&2
ip link set second netns "$SECOND"
python -c '
import time, ray
ray.init("10.77.0.1:6379")
while ray.cluster_resources()["CPU"] < 2:
    time.sleep(0.2)
'
bash -ec "$1"
