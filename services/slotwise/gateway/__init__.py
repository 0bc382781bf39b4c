"""The gateway: the HTTP API, and everything else by which the outside reaches a list."""
