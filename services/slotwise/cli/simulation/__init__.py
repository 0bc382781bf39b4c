"""A simulated hospital that talks to the real services, for `replay` and `demo`."""
