"""Learns how long operations take. `domain/lengths.py` turns the result into estimates."""
