"""Arguments in, library call, message out."""
