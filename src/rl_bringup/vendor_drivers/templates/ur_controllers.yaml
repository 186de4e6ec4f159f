{{ arm.namespace }}/controller_manager:
  ros__parameters:
    update_rate: {{ 125 if arm.model in ("ur3", "ur5", "ur10") else 500 }}  # 500 for an e-Series, and 125 for a CB3
    enforce_command_limits: false
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    io_and_status_controller: {type: ur_controllers/GPIOController}
    speed_scaling_state_broadcaster: {type: ur_controllers/SpeedScalingStateBroadcaster}
    force_torque_sensor_broadcaster: {type: force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster}
    {{ arm.controller }}: {type: ur_controllers/ScaledJointTrajectoryController}
{% if arm.gripper %}
    {{ arm.gripper }}: {type: parallel_gripper_action_controller/GripperActionController}
{% endif %}

{{ arm.namespace }}/io_and_status_controller:
  ros__parameters:
    tf_prefix: "{{ arm.prefix }}"

{{ arm.namespace }}/speed_scaling_state_broadcaster:
  ros__parameters:
    tf_prefix: "{{ arm.prefix }}"

{{ arm.namespace }}/force_torque_sensor_broadcaster:
  ros__parameters:
    sensor_name: {{ arm.prefix }}tcp_fts_sensor
    frame_id: {{ arm.prefix }}tool0

{{ arm.namespace }}/{{ arm.controller }}:
  ros__parameters:
    joints:
{% for joint in arm.home %}
      - {{ arm.prefix }}{{ joint }}
{% endfor %}
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    speed_scaling_interface_name: {{ arm.prefix }}speed_scaling/speed_scaling_factor
    constraints:  # the tolerances are UR's, in radians and rad/s
      decelerate_on_cancel: true
      stopped_velocity_tolerance: 0.2
{% for joint in arm.home %}
      {{ arm.prefix }}{{ joint }}: {trajectory: 0.2, goal: 0.1, max_deceleration_on_cancel: {{ arm.deceleration }}}
{% endfor %}
{% if arm.gripper %}

{{ arm.namespace }}/{{ arm.gripper }}:
  ros__parameters:
    joint: {{ arm.finger_joint }}
    allow_stalling: true
    stall_timeout: 0.05
    goal_tolerance: 0.02
{% endif %}
