"""memhub for other agents: the prompt hook, the MCP server, and `connect`, which adds both.

`client` runs for every prompt and hands it to a `worker`, which keeps running between prompts.
"""
