"""Symbol files, pure functions and StableHLO, from any callable that has parameters."""
