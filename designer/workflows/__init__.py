"""Stored workflows, their history, and the editor that draws them."""
