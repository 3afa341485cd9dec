"""The interface of an enhancer, and the drivers that feed one."""
