"""`guided`: the network's gains, joined with what HMMs expect of the speech."""
