"""Speed, memory and fidelity, each beside its target. Run `python -m benchmarks --help`."""
