"""Reads run folders, and refuses those that cannot be reported on."""
