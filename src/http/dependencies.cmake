# Needs only the core.
