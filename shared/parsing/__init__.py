"""Parsers for English and Spanish text, and for model replies. Both lessons use them."""
