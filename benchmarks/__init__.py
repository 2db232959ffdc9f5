"""Timings and long checks. Run each as `python -m benchmarks.NAME`."""
