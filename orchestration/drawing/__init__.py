"""Draws workflows, and plays runs back on the drawing."""
