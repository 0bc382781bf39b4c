"""The coordinator's console: pages rendered here, which change things only through the API."""
