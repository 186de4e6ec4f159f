# docker build -f docker/Dockerfile -t ros2-robot-learning .
# PyTorch's usual build has CUDA, for which run it with --gpus all. The index of its CPU builds, as
# --build-arg TORCH_CPU_INDEX=URL, saves 3 GB; --build-arg CUDA=true ignores that index.
FROM ros:jazzy
ARG CUDA=false
ARG TORCH_CPU_INDEX=""
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# Ubuntu's archive keeps only the newest version of each package, so a pin would soon fail.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        iproute2 python3-dev python3-venv ros-jazzy-control-msgs ros-jazzy-ur-msgs \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/ros2-robot-learning
COPY . .
# A build sees no card, so RL_TORCH leaves the choice to the arguments. `exec` installs everything.
RUN source /opt/ros/jazzy/setup.bash \
    && if [[ $CUDA != true ]]; then export PIP_EXTRA_INDEX_URL="$TORCH_CPU_INDEX"; fi \
    && RL_TORCH=cuda PIP_NO_CACHE_DIR=1 UV_COMPILE_BYTECODE=1 ./rl exec true

WORKDIR /data
ENTRYPOINT ["/ros_entrypoint.sh", "/opt/ros2-robot-learning/rl"]
CMD ["launch", "cloth_sim"]
