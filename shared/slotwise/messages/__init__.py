"""Everything that the services say to each other, as CloudEvents 1.0 in JSON."""
