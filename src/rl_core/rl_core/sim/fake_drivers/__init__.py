"""The simulated arms, cameras and scenes behind `drivers:=sim`."""
