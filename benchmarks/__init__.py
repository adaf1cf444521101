"""Speed and memory, measured over HTTP against real servers. See docs/benchmarks.md."""
