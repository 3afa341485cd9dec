"""Kaldi data directories and archives, corpora, and mixing."""
