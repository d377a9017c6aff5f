"""Joining a job, and what its processes do together."""
