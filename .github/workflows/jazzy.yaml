# The whole suite on a ROS installation, where the launch files run under `ros2 launch`.
name: jazzy
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - run: docker build -f docker/Dockerfile -t ros2-robot-learning .
      - run: docker run --rm --shm-size 1g ros2-robot-learning test --all
