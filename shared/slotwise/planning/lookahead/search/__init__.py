"""Minimises a sum of costs under the whole rulebook, and knows no rule by name."""
