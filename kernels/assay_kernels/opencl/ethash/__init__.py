"""Ethash and KawPow on an OpenCL device, which holds the whole dataset."""
