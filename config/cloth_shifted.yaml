# A workcell unlike any that the shipped weights were trained in, to try fine-tuning on: cloth of twice
# the weight, a weaker blower, and stronger tints and shadows. See docs/real-robots.md.
scene:
  areal_density: [0.3, 0.45]
  jet_speed: 28
randomisation:
  episodes: all
  unseen_table: true
  appearance: {light_tint: 0.3, uneven_light: 0.25}

# For learn:=true on a robot, whose rounds are few and slow: learn more from each, and act on it soon.
agent:
  grasp_learning: {reuse: 256, averaging: 0.98}
  blow_learning: {reuse: 48, averaging: 0.98}
