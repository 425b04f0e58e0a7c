"""Runs: starting them, working on them, and watching them."""
