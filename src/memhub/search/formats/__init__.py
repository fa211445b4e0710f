"""Parsers for Markdown and its frontmatter."""
