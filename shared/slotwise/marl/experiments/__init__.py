"""The paper's experiments, as `slotwise evaluate` runs them. None needs PyTorch."""
