"""The one scorer: from a message to each candidate's chance of helping."""
