"""The recipes of the shipped weights, one module each."""
