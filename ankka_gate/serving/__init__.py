"""What both servers need to run as a program: flags, logs, probes and signals."""
