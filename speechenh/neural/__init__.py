"""The network that gives each band's share of speech: its features, and the engine that runs it."""
