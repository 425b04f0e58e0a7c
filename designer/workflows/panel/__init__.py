"""The side panel. Its forms are made from the spec, so a new setting needs no work here."""
