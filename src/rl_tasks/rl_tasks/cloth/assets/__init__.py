"""What scenes are made of: the patterns of garments."""
