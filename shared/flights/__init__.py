"""Flight data for lesson 1."""
