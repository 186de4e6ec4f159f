# Two Franka FR3 with their own hands, and a RealSense above them.
# Copy this file and measure your own workcell: see docs/first-robot.md and docs/rig.md.
# Metres and radians. The table top is z = 0.
arms:
  left:
    model: panda  # the FR3 has the same kinematics; its own ranges are under `safety`
    base: [-0.68, 0.0, 0.0]
    base_yaw: 0.0
    home_joints: [0.0, -0.186, 0.0, -2.525, 0.0, 2.514, 0.785]
    tool: gripper
    tool_length: 0.113  # to the very end of the fingers
    hand: {joints: [panda_finger_joint1], open: [0.02], closed: [0.0]}
    fingers: {opening: 0.04, thickness: 0.015, width: 0.018, angle: 1.5708, length: 0.047}
    tool_direction: [0.173648, 0.0, -0.984808]
    park: [-0.25, -0.55, 0.3]
    reach: [0.366, 0.78]
  right:
    model: panda
    base: [0.68, 0.0, 0.0]
    base_yaw: 3.141592653589793
    home_joints: [0.0, -0.186, 0.0, -2.525, 0.0, 2.514, 0.785]
    tool: gripper
    tool_length: 0.113
    hand: {joints: [panda_finger_joint1], open: [0.02], closed: [0.0]}
    fingers: {opening: 0.04, thickness: 0.015, width: 0.018, angle: 1.5708, length: 0.047}
    tool_direction: [-0.173648, 0.0, -0.984808]
    park: [0.25, -0.55, 0.3]
    reach: [0.366, 0.78]
cameras:
  overhead:  # a RealSense D435's colour camera; `rl calibrate` finds its pose
    width: 640
    height: 480
    focal_length: 615.0
    world_from_camera:
      position: [0.0, 0.08, 1.75]
      quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]
min_gripper_distance: 0.2  # nearer, the arms could not reach the line on which they hold the cloth
max_speed: 1.0
max_acceleration: 5.0

safety:
  workspace: {x: [-0.55, 0.55], y: [-0.76, 0.76], z: [0.0, 0.65]}
  max_joint_acceleration: 9.0
  joint_ranges:  # both arms have these names
    fr3_joint1: [-2.7437, 2.7437]
    fr3_joint2: [-1.7837, 1.7837]
    fr3_joint3: [-2.9007, 2.9007]
    fr3_joint4: [-3.0421, -0.1518]
    fr3_joint5: [-2.8065, 2.8065]
    fr3_joint6: [0.5445, 4.5169]

drivers:
  arms:  # franka_ros2, once in each arm's namespace
    left:
      controller: /left/fr3_arm_controller
      joint_states: /left/franka/joint_states
      prefix: fr3_
      joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
      base_frame: left/fr3_link0
      wrench: /left/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
      wrench_by_robot: true
      gripper:
        action: /left/franka_gripper/gripper_action
        open: 0.02  # half of the opening
        closed: 0.0
        max_effort: 20.0
        held_beyond: 0.00015  # of one finger too
    right:
      controller: /right/fr3_arm_controller
      joint_states: /right/franka/joint_states
      prefix: fr3_
      joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
      base_frame: right/fr3_link0
      wrench: /right/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
      wrench_by_robot: true
      gripper:
        action: /right/franka_gripper/gripper_action
        open: 0.02  # half of the opening
        closed: 0.0
        max_effort: 20.0
        held_beyond: 0.00015  # of one finger too
  cameras:
    overhead:  # realsense2_camera with align_depth.enable:=true
      color: /camera/camera/color/image_raw
      info: /camera/camera/color/camera_info
      depth: /camera/camera/aligned_depth_to_color/image_raw

settings:
  cloth:
    policy: flingbot_plus
