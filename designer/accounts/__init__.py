"""Workspaces, the people in them, and how they prove who they are."""
