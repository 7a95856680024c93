"""What runs in the child process. It is started by path and imports nothing else of hvf, so that it starts fast."""
