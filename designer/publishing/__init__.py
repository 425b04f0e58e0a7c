"""Lets other people and programs use a workflow, or watch a run, without seeing how it is made."""
