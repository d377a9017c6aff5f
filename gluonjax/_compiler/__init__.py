"""From a graph to an XLA executable: passes, lowering and caching."""
