"""The one error that the sandbox raises."""


class SandboxError(Exception):
    """Its message says what failed and what to do about it."""
