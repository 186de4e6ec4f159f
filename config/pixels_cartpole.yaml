# rl train pixels --config config/pixels_cartpole.yaml --policy a2c
env: CartPole-v1
train: {steps: 100000}
a2c: {environments: 8, entropy_weight: 0, decay_steps: 100000}
ppo: {discount: 0.99, gae_lambda: 0.95, decay_steps: 100000}
acktr: {environments: 16, rollout_steps: 10, entropy_weight: 0, decay_steps: 100000}
