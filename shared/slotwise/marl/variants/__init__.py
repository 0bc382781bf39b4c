"""The games that the paper proposes and does not build: day and time, and linked patients."""
