"""Which words of a prompt a model's answer depends on (the paper's section 4.7)."""
