"""Audio, data directories, archives and model files."""
