"""`bassline compare`: several experiments on one test set, judged as one."""
