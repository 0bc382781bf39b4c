"""What became of theatre time and bookings, and the measures that a manager reads from it."""
