"""Edits YAML by splicing its text, so that comments, quoting and order stay as they were typed.

`entries` inserts, replaces and removes at any depth. `keys` sets the simple values of frontmatter and
settings, and refuses where that would lose something. Both find their places with `layout`.
"""
