"""A simulator of pycuda; see simulated_gpu."""
