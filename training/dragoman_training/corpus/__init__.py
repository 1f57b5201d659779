"""From raw text to token shards: reading, cleaning, selection and the vocabulary."""
