"""Synthetic pairs: back-translation and sequence-level distillation, at corpus scale."""
