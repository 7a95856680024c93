"""Users' own solvers. Each call is made by a child process, so that no crash, hang or leak of theirs is hvf's."""
