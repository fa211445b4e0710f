"""What a person does to memhub, as functions that return data.

The command line, `/memhub` and the dashboard call these functions and only present the results.
"""
