"""What each event does to a list. The services fold these handlers, and a rehearsal calls them."""
