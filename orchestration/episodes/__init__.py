"""Simulations: rounds, rewards and convergence. docs/simulations.md is the guide."""
