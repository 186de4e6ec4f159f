policy: push_grasp
mode: clear
train:
  steps: 1
  episodes_per_iteration: 1
  checkpoint_every: 10
  keep_checkpoints: 1
  report_episodes: 0
  held_out_share: 0.1
  most_held_out: 100
  replay_share: 0.5
rig:
  arms:
    left:
      model: ur5e
      flange: null
      base:
      - -0.6
      - 0.0
      - 0.0
      base_yaw: 0.0
      home_joints:
      - -1.54
      - -1.54
      - 1.58
      - -1.62
      - -1.57
      - -4.68
      tool: gripper
      tool_length: 0.17
      fingers:
        opening: 0.08
        thickness: 0.016
        width: 0.022
        angle: 0.0
      tool_direction:
      - 0.0
      - 0.0
      - -1.0
      park:
      - -0.45
      - -0.5
      - 0.3
      reach:
      - 0.28
      - 0.78
  cameras:
    overhead:
      width: 240
      height: 240
      focal_length: 450.0
      world_from_camera:
        position:
        - -0.1
        - 0.0
        - 1.1
        quaternion_xyzw:
        - 1.0
        - 0.0
        - 0.0
        - 0.0
      arm: null
      flange_from_camera: null
  min_gripper_distance: 0.12
  max_speed: 0.5
  max_acceleration: 2.5
max_failures: 10
max_actions: 2
scene:
  workspace: 0.448
  dropped_blocks:
  - 10
  - 10
  packed_blocks:
  - 6
  - 12
  shift: 0.01
  turn: 0.19634954084936207
  density: 1100.0
  block_friction: 0.5
  table_friction: 1.1
  finger_friction: 1.0
  grip_force: 10.0
randomisation:
  episodes: training
  appearance:
    table_texture: 0.15
    uneven_light: 0.12
    light_tint: 0.1
    light_tilt: 0.7853981633974483
  sensors:
    depth_noise: 0.003
    depth_holes: 0.02
    edge_holes: 0.6
    color_noise: 5.0
    position_error: 0.003
    angle_error: 0.003490658503988659
  size:
  - 0.9
  - 1.15
  friction:
  - 0.7
  - 1.3
perception:
  grid:
    origin:
    - -0.356
    - -0.256
    cell: 0.004
    size: 128
  table_height: null
  table_color: null
  min_height: 0.01
  min_color_distance: 442.0
  shadow_brightness: 0.65
  min_patch_area: 0.0002
  robot_margin: 0.02
target:
  low:
  - 95
  - 87
  - 99
  high:
  - 115
  - 187
  - 199
  mask: null
primitives:
  travel_height: 0.2
  guard_height: 0.12
  guard_force: 12.0
  travel_speed: 0.5
  descent_speed: 0.2
  grasp_depth: 0.04
  lowest_grasp: 0.008
  push_height: 0.01
  push_length: 0.1
  push_speed: 0.2
  bin:
  - -0.05
  - -0.38
  settle_seconds: 1.0
masks:
  finger_margin: 0.002
  crowded_jaws: 0.05
  blocked_jaws: 0.1
  steepest_wedge: 0.6
  push_margin: 0.006
  push_run_up: 0.02
  push_near_target: 0.1
agent:
  grasp_network:
    name: dilated
    width: 4
  push_network:
    name: dilated
    width: 4
  grasp_learning:
    reuse: 128.0
    batch_size: 64
    learning_rate: 0.001
    weight_decay: 0.1
    averaging: 0.98
    capacity: 40000
  push_learning:
    reuse: 64.0
    batch_size: 64
    learning_rate: 0.001
    weight_decay: 0.1
    averaging: 0.995
    capacity: 12000
  labels:
    clear: standard
    retrieve: goal
    push_rewards: true
    discount: 0.5
    better_grasp: 1.1
    spread_area: 0.0012
    huddled_area: 0.0004
    changed_area: 0.0012
  pretraining_batches: 2
  hindsight_targets: 4
  surprising_share: 0.5
  exploration_actions: 1500
  first_exploration: 0.7
  final_exploration: 0.2
  sure_grasp: 0.9
  imagined_pushes: 96
  learn_in_test: true
