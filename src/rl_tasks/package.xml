<?xml version="1.0"?>
<package format="3">
  <name>rl_tasks</name>
  <version>0.1.0</version>
  <description>The skills to learn: their worlds, policies, learners and shipped weights.</description>
  <maintainer email="maintainers@ros2-robot-learning.invalid">ros2-robot-learning maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rl_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
