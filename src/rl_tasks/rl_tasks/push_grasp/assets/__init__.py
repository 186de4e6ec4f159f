"""What scenes are made of: generated, or read from users' files."""
