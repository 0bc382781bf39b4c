"""What runs the handlers: the contracts that they meet, and the two runtimes."""
