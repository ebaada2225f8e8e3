class UserError(Exception):
    """An expected failure. Commands, screens and the API show the message without a traceback."""
