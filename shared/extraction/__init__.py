"""Extract the fields of a schema from a document."""
