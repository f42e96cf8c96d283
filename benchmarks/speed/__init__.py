"""The benchmarks of `benchmarks/run.py`, one to a module. Each has a `run` whose defaults are the documented sizes."""
