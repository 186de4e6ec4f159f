<?xml version="1.0"?>
<package format="3">
  <name>rl_bringup</name>
  <version>0.1.0</version>
  <description>Launch files, RViz views and the rl command of ros2-robot-learning.</description>
  <maintainer email="maintainers@ros2-robot-learning.invalid">ros2-robot-learning maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rl_core</exec_depend>
  <exec_depend>rl_nodes</exec_depend>
  <exec_depend>rl_tasks</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
