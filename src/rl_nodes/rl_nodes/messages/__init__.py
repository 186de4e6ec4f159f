"""The graph's topics, and the writing of their messages."""
