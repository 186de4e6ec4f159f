policy: ppo
mode: default
train:
  steps: 1
  episodes_per_iteration: 16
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
      - -0.58
      - 0.0
      - 0.0
      base_yaw: 0.0
      home_joints:
      - -0.25
      - -1.54
      - 1.8
      - -1.8
      - -1.57
      - -3.14
      tool: suction
      tool_length: 0.22
      fingers: null
      tool_direction:
      - 0.0
      - 0.0
      - -1.0
      park:
      - 0.0
      - 0.0
      - 0.07
      reach:
      - 0.28
      - 0.85
  cameras:
    front:
      width: 84
      height: 84
      focal_length: 135.0
      world_from_camera:
        position:
        - 0.6
        - 0.0
        - 0.92
        quaternion_xyzw:
        - 0.6756
        - 0.6756
        - -0.2088
        - -0.2088
      arm: null
      flange_from_camera: null
  min_gripper_distance: 0.12
  max_speed: 0.3
  max_acceleration: 2.5
env: reach
max_steps: 27000
scale_rewards: null
bfloat16: never
reach:
  side: 0.46
  distractors: 4
  ball_speed: 0.1
  touch: 0.04
  max_steps: 10
network:
  side: 44
  frames: null
  channels: 4
  features: 8
  tower: 64
  memory: 8
attention:
  form: mask
  keypoints: 10
  spread: 0.17
  fusion: multiply
  shared_features: false
  objects: 0
  frozen: nothing
  policy_gradients: false
  reuse: 0.2
  batch_size: 16
  capacity: 16
  learning_rate: 0.001
  coverage: 0.05
  between_rollouts: false
  sparsity: 0.02
a2c:
  environments: 16
  rollout_steps: 5
  discount: 0.99
  gae_lambda: 1.0
  learning_rate: 0.0007
  decay_steps: null
  value_weight: 0.5
  entropy_weight: 0.01
  max_gradient_norm: 0.5
ppo:
  environments: 2
  rollout_steps: 4
  discount: 0.8
  gae_lambda: 0.7
  learning_rate: 0.0007
  decay_steps: null
  value_weight: 0.5
  entropy_weight: 0.0
  max_gradient_norm: 0.5
  epochs: 4
  minibatches: 2
  clip: 0.2
  clip_values: false
acktr:
  environments: 32
  rollout_steps: 20
  discount: 0.99
  gae_lambda: 1.0
  learning_rate: 0.25
  decay_steps: null
  value_weight: 0.5
  entropy_weight: 0.01
  trust_region: 0.001
  damping: 0.01
  factor_decay: 0.99
  decompose_every: 10
  momentum: 0.9
