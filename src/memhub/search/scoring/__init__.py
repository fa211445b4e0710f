"""The scorer, which estimates how likely each candidate is to help with a message."""
