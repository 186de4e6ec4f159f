{% set name = device.name %}
  <arg name="{{ name }}_ip" description="The address of this UR."/>
  <arg name="{{ name }}_type"{% if device.model %} default="{{ device.model }}"{% endif %} description="Such as ur5e."/>
  <arg name="{{ name }}_kinematics" description="What ur_calibration wrote for this arm."
       default="$(find-pkg-share ur_description)/config/$(var {{ name }}_type)/default_kinematics.yaml"/>
{% if device.gripper %}
  <arg name="{{ name }}_gripper_port" description="The serial port of its Robotiq."/>
{% endif %}
  <!-- ur_control.launch.py cannot be put in a namespace, so its nodes are started here. -->
  <group>
{% if device.namespace %}
    <push_ros_namespace namespace="{{ device.namespace }}"/>
{% endif %}
    <node pkg="robot_state_publisher" exec="robot_state_publisher">
      <param name="robot_description" type="str" value="$(command 'xacro &quot;$(var folder)/{{ name }}.urdf.xacro&quot;
          mock:=$(var mock) ip:=$(var {{ name }}_ip) type:=$(var {{ name }}_type)
{% if device.gripper %}
          &quot;gripper_port:=$(var {{ name }}_gripper_port)&quot;
{% endif %}
          &quot;kinematics:=$(var {{ name }}_kinematics)&quot;' warn)"/>
    </node>
    <group>
{% if device.gripper %}
      <!-- Robotiq's own configuration asks for an interface that its driver does not have. -->
      <set_parameter name="max_effort_interface" value="{{ device.finger_joint }}/set_gripper_max_effort"
                     unless="$(var mock)"/>
{% endif %}
      <node pkg="controller_manager" exec="ros2_control_node" output="screen" on_exit="shutdown">
        <param from="$(var folder)/{{ name }}_controllers.yaml"/>
      </node>
    </group>
{% set kept = ["joint_state_broadcaster", "io_and_status_controller", "speed_scaling_state_broadcaster",
               "force_torque_sensor_broadcaster"] + ([device.gripper] if device.gripper else []) %}
    <node pkg="controller_manager" exec="spawner" output="screen"
          args="{{ kept | join(' ') }} {{ device.controller }} --controller-manager-timeout 60"/>
    <!-- While the robot's program does not run, only the arm's controller is inactive. -->
    <node pkg="ur_robot_driver" exec="controller_stopper_node" name="controller_stopper" unless="$(var mock)">
      <param name="headless_mode" value="false"/>
      <param name="joint_controller_active" value="true"/>
      <param name="consistent_controllers" value="[{{ kept | join(', ') }}]"/>
    </node>
  </group>
