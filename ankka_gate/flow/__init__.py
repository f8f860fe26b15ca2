"""The typed resources and how a flow resolves. No I/O."""
