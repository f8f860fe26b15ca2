"""A real control plane and a real broker on loopback."""
