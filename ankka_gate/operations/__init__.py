"""An administrator's explicit work, done with the caller's own credentials."""
