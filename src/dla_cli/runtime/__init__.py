"""Running networks on a CPU without torch: traced once, compiled, and kept in the cache."""
