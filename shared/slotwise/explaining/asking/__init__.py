"""Questions about a case: what was asked, and its answer from the schedule."""
