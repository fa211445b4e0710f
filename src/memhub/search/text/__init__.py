"""From text to terms: languages, stemming and reading a message."""
