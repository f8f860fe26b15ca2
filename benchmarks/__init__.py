"""Each measurement beside its reference, on loopback. Run by `make bench`."""
