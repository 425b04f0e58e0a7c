"""Runs a workflow, recording every effect in a journal that it can replay."""
