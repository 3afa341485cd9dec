"""A corpus-independent HMM toolkit: lexicon, graphs, Gaussians, trees, training, search, adaptation, generation."""
