# Over compose.yaml: the learner runs on a GPU.
x-cuda: &cuda
  build:
    args:
      CUDA: "true"

services:
  simulator: *cuda
  perception: *cuda
  policy: *cuda
  runner: *cuda
  learner:
    <<: *cuda
    command: learner --ros-args -p task:=${TASK:-cloth} -p out:=/data/learner -p device:=cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
