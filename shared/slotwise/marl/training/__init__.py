"""MAPPO in PyTorch. Only this package needs the extra `train`."""
