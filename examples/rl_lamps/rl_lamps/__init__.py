"""The example of docs/extending.md."""
