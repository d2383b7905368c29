"""What each command does, as functions that raise and never exit."""
