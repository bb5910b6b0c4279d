"""Measures a draft skill or an overlay lesson, with it and without."""
