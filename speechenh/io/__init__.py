"""Audio, text and model files, and safe writing."""
