"""A hospital like a real one, in which the planners are held against a careful booking clerk."""
