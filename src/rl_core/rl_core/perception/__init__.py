"""RGB-D frames to point clouds, heightmaps and masks."""
