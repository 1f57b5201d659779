"""Takes text apart for a model, and puts its translation together again."""
