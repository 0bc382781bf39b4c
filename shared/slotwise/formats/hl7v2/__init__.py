"""HL7 v2, as pure translation: messages to events, and bookings to messages."""
