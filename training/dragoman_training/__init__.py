"""Makes models: corpus, trainer, evaluation and recipes."""
