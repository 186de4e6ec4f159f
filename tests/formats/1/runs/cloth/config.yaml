policy: dextairity
mode: default
train:
  steps: 1
  episodes_per_iteration: 1
  checkpoint_every: 10
  keep_checkpoints: 1
  report_episodes: 0
  held_out_share: 0.1
  most_held_out: 100
  replay_share: 0.5
rounds: 1
stop_coverage: null
rig:
  arms:
    left:
      model: ur5e
      flange: null
      base:
      - -0.76
      - 0.0
      - 0.23
      base_yaw: 0.0
      home_joints:
      - -1.29
      - -1.23
      - 1.86
      - -2.25
      - -1.4
      - -4.43
      tool: gripper
      tool_length: 0.17
      fingers: null
      tool_direction:
      - 0.173648
      - 0.0
      - -0.984808
      park:
      - -0.43
      - -0.5
      - 0.3
      reach:
      - 0.33
      - 0.89
    right:
      model: ur5e
      flange: null
      base:
      - 0.76
      - 0.0
      - 0.23
      base_yaw: 3.141592653589793
      home_joints:
      - 0.82
      - -1.22
      - 1.87
      - -2.34
      - -1.7
      - -2.33
      tool: gripper
      tool_length: 0.17
      fingers: null
      tool_direction:
      - -0.173648
      - 0.0
      - -0.984808
      park:
      - 0.43
      - -0.5
      - 0.3
      reach:
      - 0.33
      - 0.89
    blower:
      model: ur5e
      flange: null
      base:
      - 0.05
      - -1.4
      - 0.0
      base_yaw: 1.5707963267948966
      home_joints:
      - -0.21
      - -1.07
      - 2.14
      - -0.99
      - 1.36
      - -0.02
      tool: blower
      tool_length: 0.25
      fingers: null
      tool_direction:
      - 0.0
      - 0.996195
      - -0.087156
      park:
      - 0.0
      - -0.65
      - 0.06
      reach:
      - 0.75
      - 1.0
  cameras:
    overhead:
      width: 320
      height: 320
      focal_length: 444.0
      world_from_camera:
        position:
        - 0.0
        - 0.08
        - 2.0
        quaternion_xyzw:
        - 1.0
        - 0.0
        - 0.0
        - 0.0
      arm: null
      flange_from_camera: null
  min_gripper_distance: 0.08
  max_speed: 1.0
  max_acceleration: 5.0
scene:
  spacing: 0.02
  areal_density:
  - 0.1
  - 0.25
  shear_stiffness:
  - 5.0
  - 30.0
  bend_stiffness:
  - 0.03
  - 0.15
  garment_size: 0.7
  heap_centre:
  - 0.0
  - 0.0
  heap_scatter: 0.05
  grasp_radius: 0.025
  jet_speed: 35.0
  nozzle_diameter: 0.05
randomisation:
  episodes: training
  appearance:
    table_texture: 0.15
    uneven_light: 0.12
    light_tint: 0.1
    light_tilt: 1.0471975511965976
    patterned_cloths: 0.6
  sensors:
    depth_noise: 0.003
    depth_holes: 0.02
    edge_holes: 0.6
    color_noise: 5.0
    position_error: 0.003
    angle_error: 0.003490658503988659
  unseen_table: false
  physics:
    table_friction:
    - 0.7
    - 1.3
    cloth_friction:
    - 0.8
    - 1.3
    jet_speed:
    - 0.85
    - 1.15
perception:
  grid:
    origin:
    - -0.64
    - -0.56
    cell: 0.01
    size: 128
  table_height: null
  table_color: null
  min_height: 0.004
  min_color_distance: 24.0
  shadow_brightness: 0.65
  min_patch_area: 0.001
  robot_margin: 0.02
primitives:
  hold_y: -0.3
  approach_height: 0.1
  approach_speed: 0.35
  lift_height: 0.6
  carry_speed: 0.5
  stretch_speed: 0.25
  stretch_tension: 1.5
  stretch_relief: 0.015
  max_width: 1.0
  blow_height: 0.12
  nozzle_y: -0.45
  nozzle_speed: 0.3
  blow_seconds: 0.9
  blow_offset: 0.1
  blow_yaw: 0.5235987755982988
  fling_y: 0.2
  fling_speed: 0.95
  fling_width: 0.7
  move_height: 0.15
  move_speed: 0.4
  place_height: 0.02
  place_pull: 0.05
  place_speed: 0.3
  settle_seconds: 2.0
actions:
  blows: 1
  blow_candidates: 64
  outline_points: 24
  random_pairs: 100
  scaled_draws: 192
  scaled_refinements: 64
agent:
  grasp_network:
    name: grasp_line
    width: 2
  blow_network:
    name: blow
    width: 2
  grasp_learning:
    reuse: 64.0
    batch_size: 64
    learning_rate: 0.001
    weight_decay: 0.1
    averaging: 0.995
    capacity: 50000
  blow_learning:
    reuse: 16.0
    batch_size: 64
    learning_rate: 0.001
    weight_decay: 0.1
    averaging: 0.995
    capacity: 50000
  exploration_rounds: 1500
  final_exploration: 0.1
  flat_enough: 0.96
  previous_blow: false
  postpone_blow_rounds: 0
