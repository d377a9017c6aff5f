"""From a graph to a JAX function: lowering, gradients, and the passes that are made for a device."""
