"""The door for other agents: their prompt hook, and the edits that connect them to memhub.

`client` runs for every prompt and hands it to a `worker`, which stays warm between prompts.
"""
