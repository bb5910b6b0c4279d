"""Other tools' ledgers: results.tsv of autoresearch and autoagent, and the log of pi-autoresearch."""
