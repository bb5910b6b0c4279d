"""The skill catalog of the-library: the entries under `library.skills` in `library.yaml`."""
