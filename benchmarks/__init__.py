"""The measurements behind docs/benchmarks.md, and its generator. None of this is shipped."""
