"""How projects in each language are detected, installed and joined to a checkout."""
