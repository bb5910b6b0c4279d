"""An installation that uses every feature, grown to any size, and a walk over all its pages."""
