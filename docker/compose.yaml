# docker compose -f docker/compose.yaml up --abort-on-container-exit
# For a GPU, also give -f docker/compose.cuda.yaml.
# Learns live, with each node in a container of its own. They share a network, and no disk.
x-node: &node
  image: ros2-robot-learning
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      TORCH_CPU_INDEX: ${TORCH_CPU_INDEX:-}
  entrypoint: [/ros_entrypoint.sh, /opt/ros2-robot-learning/rl, exec, ros2, run, rl_nodes]
  environment:
    RL_DISCOVERY: subnet
  networks: [graph]
  shm_size: 256m
  stop_signal: SIGINT
  stop_grace_period: 30s
  init: true

services:
  simulator:
    <<: *node
    command: sim_bridge --ros-args -p task:=${TASK:-cloth}
  perception:
    <<: *node
    command: perception --ros-args -p task:=${TASK:-cloth}
  policy:
    <<: *node
    command: policy --ros-args -p task:=${TASK:-cloth} -p learn:=true
  learner:
    <<: *node
    command: learner --ros-args -p task:=${TASK:-cloth} -p out:=/data/learner
    volumes: [learner:/data]
  runner:
    <<: *node
    command: >-
      episode_runner --ros-args -p task:=${TASK:-cloth} -p learn:=true
      -p episodes:=${EPISODES:-100}
    volumes: [runs:/data]

networks:
  graph:
    internal: true

volumes:
  learner:
  runs:
