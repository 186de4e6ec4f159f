# Starts the drivers of a folder that `rl drivers` wrote. See docs/drivers.md.
services:
  drivers:
    image: ros2-robot-learning-drivers
    build:
      context: .
      dockerfile: drivers.Dockerfile
      args:
        BASE: ${BASE:-ros:jazzy}
        OVERLAY: ${OVERLAY:-/opt/ros/jazzy/setup.bash}
    # The robots connect back to this machine. Fast DDS reaches the nodes on it through shared
    # memory, and loses messages between two users.
    network_mode: host
    ipc: host
    user: ${RUN_AS:?Set RUN_AS to $$(id -u):$$(id -g)}
    group_add: [dialout, video, plugdev]
    environment:
      HOME: /tmp
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
    volumes:
      - ${BRINGUP:?Set BRINGUP to the full path of the folder}:/bringup:ro
      - /dev:/dev
    device_cgroup_rules:
      - c 81:* rmw  # video
      - c 188:* rmw  # USB serial
      - c 189:* rmw  # USB
    ulimits:
      rtprio: 99
      memlock: -1
    stop_signal: SIGINT
    init: true
