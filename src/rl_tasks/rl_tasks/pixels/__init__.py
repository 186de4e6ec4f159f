"""On-policy learning from pixels, with self-supervised attention."""
