"""Errors, contexts, dtypes and per-thread modes: what every other layer builds on."""
