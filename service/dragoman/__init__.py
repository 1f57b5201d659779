"""A self-hosted translation service."""
