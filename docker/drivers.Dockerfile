# The makers' drivers that Jazzy has as packages. Run it with compose.drivers.yaml.
# Robotiq's driver and franka_ros2 are not among them. For those, BASE names a Jazzy image that has
# them, and OVERLAY the setup.bash of their workspace in it.
ARG BASE=ros:jazzy
FROM ${BASE}
ARG OVERLAY=/opt/ros/jazzy/setup.bash
ENV OVERLAY=${OVERLAY}

# The user of compose.drivers.yaml replaces this one.
# hadolint ignore=DL3002
USER root
# Ubuntu's archive keeps only the newest version of each package, so a pin would soon fail.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ros-jazzy-image-transport-plugins ros-jazzy-parallel-gripper-controller \
        ros-jazzy-realsense2-camera ros-jazzy-ur-calibration ros-jazzy-ur-robot-driver \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /bringup
ENTRYPOINT ["bash", "-c", "source \"$OVERLAY\" && exec ros2 launch /bringup/drivers.launch.xml \"$@\"", "drivers"]
