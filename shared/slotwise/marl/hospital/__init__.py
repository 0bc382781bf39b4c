"""A hospital in minutes as a game: a team's blocks are called in turn, and patients' agents bid."""
