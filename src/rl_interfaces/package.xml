<?xml version="1.0"?>
<package format="3">
  <name>rl_interfaces</name>
  <version>0.1.0</version>
  <description>Envelopes of named arrays that carry any task's observations, actions and transitions.</description>
  <maintainer email="maintainers@ros2-robot-learning.invalid">ros2-robot-learning maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>std_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
