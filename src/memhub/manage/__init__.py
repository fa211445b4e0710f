"""Status, records and maintenance: what a person asks of a hub."""
