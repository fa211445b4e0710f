"""The values, settings and helpers behind the names that `memhub` exports."""
