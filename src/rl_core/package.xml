<?xml version="1.0"?>
<package format="3">
  <name>rl_core</name>
  <version>0.1.0</version>
  <description>Geometry, perception, simulation, learning, storage and runs, free of ROS and of any task.</description>
  <maintainer email="maintainers@ros2-robot-learning.invalid">ros2-robot-learning maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries are listed in requirements/product.in; several have no rosdep key. -->
  <exec_depend>python3-numpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
