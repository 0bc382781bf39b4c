"""Streams events while everything fails in turn, and then checks the log and the state."""
