"""Recipes: stages that lead from raw text to served routes, and what runs them."""
