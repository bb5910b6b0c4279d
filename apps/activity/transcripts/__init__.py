"""Reads the agents' transcripts into masked excerpts. Nothing here needs Django."""
