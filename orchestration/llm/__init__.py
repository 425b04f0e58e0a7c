"""One client above thin transports: retries, assembly, repair and accounting are written once."""
