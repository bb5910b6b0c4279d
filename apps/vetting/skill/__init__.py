"""What can be known of a skill without running any of it."""
