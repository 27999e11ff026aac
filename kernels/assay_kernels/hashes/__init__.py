"""The sources of each hash. docs/kernels.md says which files make one."""
