"""One module for each method, behind one interface."""
