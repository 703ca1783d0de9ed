"""Every public call and command, on inputs that nothing was tuned to."""
