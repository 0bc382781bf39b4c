"""Benchmarks of the planners: on a rolling list, on fixed lists, and at scale."""
