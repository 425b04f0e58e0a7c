"""sqrlly's workflow files, versions 0.2 to 0.9."""
