"""What the explanation service and the gateway share: the facts, their wording and its check."""
