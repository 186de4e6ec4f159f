<?xml version="1.0"?>
<!-- One UR, where the rig has it: `world` is the rig's origin. -->
<robot xmlns:xacro="http://wiki.ros.org/xacro" name="{{ arm.name }}">
  <xacro:include filename="$(find ur_description)/urdf/ur_macro.xacro"/>
  <xacro:include filename="$(find ur_robot_driver)/urdf/ur.ros2_control.xacro"/>
  <xacro:property name="model" value="$(find ur_description)/config/$(arg type)"/>
  <link name="world"/>
  <xacro:ur_robot name="{{ arm.name }}" tf_prefix="{{ arm.prefix }}" parent="world"
      kinematics_parameters_file="$(arg kinematics)"
      joint_limits_parameters_file="${model}/joint_limits.yaml"
      physical_parameters_file="${model}/physical_parameters.yaml"
      visual_parameters_file="${model}/visual_parameters.yaml">
    <origin xyz="{{ arm.xyz | join(' ') }}" rpy="{{ arm.rpy | join(' ') }}"/>
  </xacro:ur_robot>
  <!-- The External Control program on the pendant must name script_sender_port. -->
  <xacro:ur_ros2_control name="{{ arm.name }}" tf_prefix="{{ arm.prefix }}" robot_ip="$(arg ip)"
      reverse_port="{{ arm.port }}" script_sender_port="{{ arm.port + 1 }}"
      trajectory_port="{{ arm.port + 2 }}" script_command_port="{{ arm.port + 3 }}"
      kinematics_parameters_file="$(arg kinematics)"
      script_filename="$(find ur_client_library)/resources/external_control.urscript"
      input_recipe_filename="$(find ur_robot_driver)/resources/rtde_input_recipe.txt"
      output_recipe_filename="$(find ur_robot_driver)/resources/rtde_output_recipe.txt"
      use_mock_hardware="$(arg mock)"
      initial_positions="${dict({% for joint, angle in arm.home.items() %}{{ joint }}={{ angle }}, {% endfor %})}"/>
{% if arm.gripper %}

  <xacro:include filename="$(find robotiq_description)/urdf/ur_to_robotiq_adapter.urdf.xacro"/>
  <xacro:include filename="$(find robotiq_description)/urdf/robotiq_2f_85_macro.urdf.xacro"/>
  <xacro:ur_to_robotiq prefix="{{ arm.prefix }}" parent="{{ arm.prefix }}tool0" child="{{ arm.prefix }}gripper_mount_link"/>
  <xacro:robotiq_gripper name="{{ arm.name }}_gripper" prefix="{{ arm.prefix }}"
      parent="{{ arm.prefix }}gripper_mount_link" com_port="$(arg gripper_port)" use_fake_hardware="$(arg mock)">
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </xacro:robotiq_gripper>
{% endif %}
</robot>
