"""The patient service: health records, and the door through which every event enters."""
