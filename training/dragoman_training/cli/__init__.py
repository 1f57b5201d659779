"""The training commands. Each module has an `app`, which is loaded when it is called."""
