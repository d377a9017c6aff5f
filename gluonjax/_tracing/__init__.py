"""Running Python code on arrays that stand for graph entries. It knows no Block, Parameter or Symbol."""
