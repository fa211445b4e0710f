"""Every import of Hermes's code, and everything that differs between its versions.

Features are detected, never version numbers. Hermes is imported on first use, and every function
also works in an environment without it.
"""
