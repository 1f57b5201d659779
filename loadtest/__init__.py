"""Benchmarks and load scenarios. Run one with `python -m loadtest.NAME --help`."""
