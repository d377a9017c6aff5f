from tests.ops import corners, images, mathematics, samples, updates, vision  # noqa: F401  (they fill ROWS)
