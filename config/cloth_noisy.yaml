# Tests a policy under all that training randomises, on tables of hues that training never draws.
# The heaps are those of a run without this file, so `rl compare` pairs the two.
#   rl eval cloth --config config/cloth_noisy.yaml
randomisation:
  episodes: all
  unseen_table: true
