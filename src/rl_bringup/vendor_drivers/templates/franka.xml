  <arg name="{{ device.name }}_ip" description="The address of this FR3."/>
  <group>
{% if device.frame_prefix %}
    <set_parameter name="frame_prefix" value="{{ device.frame_prefix }}"/>
{% endif %}
    <include file="$(find-pkg-share franka_bringup)/launch/franka.launch.py">
      <arg name="robot_type" value="fr3"/>
      <arg name="namespace" value="{{ device.namespace[1:] }}"/>
      <arg name="robot_ip" value="$(var {{ device.name }}_ip)"/>
      <arg name="load_gripper" value="{{ device.has_hand | lower }}"/>
      <arg name="use_fake_hardware" value="$(var mock)"/>
      <arg name="controllers_yaml" value="$(find-pkg-share franka_fr3_moveit_config)/config/fr3_ros_controllers.yaml"/>
    </include>
  </group>
  <node pkg="controller_manager" exec="spawner" namespace="{{ device.namespace or '/' }}" output="screen"
        args="fr3_arm_controller --controller-manager-timeout 60"/>
  <node pkg="tf2_ros" exec="static_transform_publisher" name="{{ device.name }}_place"
        args="--frame-id world --child-frame-id {{ device.frame_prefix }}base
              --x {{ device.xyz[0] }} --y {{ device.xyz[1] }} --z {{ device.xyz[2] }}
              --roll {{ device.rpy[0] }} --pitch {{ device.rpy[1] }} --yaw {{ device.rpy[2] }}"/>
