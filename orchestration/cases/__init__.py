"""Test cases for a workflow: what they expect, how they are checked, and their spreadsheets."""
