"""Puts the services together: the only code, beside the command line, that may import several."""
