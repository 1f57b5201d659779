"""HTTP: handlers validate, call the `Translator` and format its answer."""
