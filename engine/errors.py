"""Exceptions whose messages are written for end users."""


class MvfaceError(Exception):
    """Base class of every error whose cause the user can correct."""


class SourceError(MvfaceError):
    """A camera, file or stream cannot be read."""


class DamagedSourceError(SourceError):
    """A video is corrupt or truncated. Raised after every frame that could be decoded."""


class OutputError(MvfaceError):
    """An output cannot be written."""


class ModelError(MvfaceError):
    """A model directory is missing, corrupt or in a newer format."""


class SettingsError(MvfaceError):
    """A settings file cannot be read, or contains an invalid value."""


class DataError(MvfaceError):
    """A training or evaluation directory is incomplete, or contains an invalid label."""
