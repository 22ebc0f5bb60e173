"""The training loop, optimizers and run state."""
