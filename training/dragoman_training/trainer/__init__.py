"""The one trainer. `config` loads without torch; `run.train` does the work."""
