"""The benchmark. `scripts/bench` sets it up and runs it."""
