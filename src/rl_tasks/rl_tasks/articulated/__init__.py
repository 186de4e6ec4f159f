"""Opening and closing articulated objects with a suction cup."""
