"""Build, load and run workflows from Python."""
