# An example of overrides: shorter episodes with a heavier cloth. What it leaves out keeps its default.
#   rl eval cloth --config config/cloth_heavy.yaml
#   rl launch cloth_sim config:=config/cloth_heavy.yaml
rounds: 3  # of lift, blow and place in an episode
scene:
  areal_density: [0.25, 0.4]  # kg/m²; each episode draws a value from this span
  jet_speed: 45.0  # m/s at the nozzle's mouth; heavier cloth needs more air
