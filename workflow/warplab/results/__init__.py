"""Raw records, the tables made from them, and their provenance."""
