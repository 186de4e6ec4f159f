"""The parts of `sim_drivers`, each of which speaks as one kind of driver does."""
