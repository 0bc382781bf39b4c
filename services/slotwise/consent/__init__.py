"""The consent service: the only writer of offers and bookings."""
