"""Cases that start from an earlier commit, and those among them that a real change's tests grade."""
