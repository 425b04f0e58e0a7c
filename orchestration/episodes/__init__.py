"""Simulations: rounds, rewards, beliefs and convergence. docs/simulations.md is the guide."""
