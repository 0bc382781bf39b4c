"""A hospital's past, beside what Slotwise would have done with it."""
