"""Changes to a workflow, as pure functions. Each shares with its input the nodes that it leaves alone."""
