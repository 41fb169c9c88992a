"""Makes model folders for trackd."""
