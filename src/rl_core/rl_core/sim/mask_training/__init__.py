"""Paints random RGB-D pictures of cloth on tables, and trains perception's mask network on them."""
