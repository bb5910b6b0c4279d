"""What can be removed, what looks idle, and in what order to try it. No Django here."""
