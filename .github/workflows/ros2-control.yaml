# Our clients against upstream's controllers on mock hardware, in the official Jazzy image.
name: ros2-control
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: ros:jazzy
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install ros2_control
        run: |
          apt-get update
          apt-get install -y --no-install-recommends python3-dev python3-venv ros-jazzy-ur-msgs \
            ros-jazzy-controller-manager ros-jazzy-joint-state-broadcaster \
            ros-jazzy-joint-trajectory-controller ros-jazzy-parallel-gripper-controller
      - name: Build with colcon
        run: |
          source /opt/ros/jazzy/setup.bash
          ./rl --help
      - name: Drive an episode through it
        run: |
          source /opt/ros/jazzy/setup.bash
          ./rl test tests/system/test_ros2_control.py | tee tests.log
          # Without the packages the tests would skip, and that would pass.
          if grep -q skipped tests.log; then exit 1; fi
