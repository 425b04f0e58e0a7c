"""Python programs. They are written on our own API, and read with `ast`: never executed."""
