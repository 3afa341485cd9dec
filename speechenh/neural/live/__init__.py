"""A causal network as a program for one frame: run by a kernel, or exported to ONNX."""
