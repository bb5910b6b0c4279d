"""Changes one top-level YAML value by splicing text, so that every other byte stays."""
