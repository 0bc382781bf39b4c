"""The explanation service: keeps the grounds of each decision, and has a model word them."""
