"""A schedule as CSV, xlsx or iCalendar."""
