"""Block, HybridBlock and SymbolBlock, with their hooks, backends and displays."""
