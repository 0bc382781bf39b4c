"""What a waiting list will be like in the weeks to come, by simulation."""
