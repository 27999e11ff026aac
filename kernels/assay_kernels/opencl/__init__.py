"""The OpenCL back end. Importing any of its modules imports pyopencl."""
