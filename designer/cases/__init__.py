"""The Tests tab: a workflow's cases, and the batches in which they are run."""
