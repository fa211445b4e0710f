"""All that memhub asks of Hermes's own code, and all that differs between its versions.

Features are detected, never version numbers. Hermes is imported on first use, and every function
has an answer for an environment without it.
"""
