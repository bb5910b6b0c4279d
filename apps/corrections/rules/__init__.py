"""What a correction is, which ones belong together and what a draft says. Nothing here needs Django."""
