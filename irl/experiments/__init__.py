"""Comparisons and sweeps. Both are lists of jobs, and one function runs each job."""
