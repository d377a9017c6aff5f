"""What a Trainer is made of: its state, the compiled step, partitions and checkpoints."""
