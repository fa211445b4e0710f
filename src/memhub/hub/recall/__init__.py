"""Building one turn's block: asking the plugins, ranking their items and merging them."""
