"""The jobs that train and test HMMs on data directories."""
