"""Search and scoring with PyTorch networks, on vocabulary indices."""
