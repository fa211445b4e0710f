"""One turn's block: ask the plugins, rank, decide and merge."""
