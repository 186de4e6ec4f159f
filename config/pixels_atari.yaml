# rl train pixels --config config/pixels_atari.yaml --set env=BreakoutNoFrameskip-v4
# Tuned on Pong. Harder games may want 32 channels, 512 features and a rate of 2.5e-4.
env: PongNoFrameskip-v4
bfloat16: if_native
train: {steps: 4000000, checkpoint_every: 25, report_episodes: 2}
network: {channels: 16, features: 256}
ppo:
  environments: 16
  rollout_steps: 64
  discount: 0.99
  gae_lambda: 0.9
  learning_rate: 8e-4
  entropy_weight: 0.01
  epochs: 3
  minibatches: 4
  clip: 0.2
  decay_steps: 4000000
