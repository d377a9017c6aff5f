"""How a program runs: the engines, and the choice between them. It knows no cell or handle."""
