"""The policy service: runs a list's planner when consent asks. It owns no state."""
