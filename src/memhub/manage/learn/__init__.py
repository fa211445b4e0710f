"""Learning with the person's own model: the job, and what it may send."""
