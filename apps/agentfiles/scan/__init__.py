"""A static scan of text that an agent will read or run. Standard library only; nothing is executed."""
