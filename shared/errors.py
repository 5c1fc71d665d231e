"""Errors whose message names the cause and the fix."""


class LabError(Exception):
    """An error that the user can fix. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of a traceback, which would hide the message.
        return [f"{type(self).__name__}: {self}"]


class LocalModelError(LabError):
    """The local model cannot run on this machine."""


class NotRecordedError(LabError):
    """The request is not in the recording."""


class FareError(LabError):
    """A fare search gave no fare."""


class DocumentError(LabError):
    """A file cannot be read as a document."""


class SchemaError(LabError):
    """A schema cannot be loaded, or has a field that cannot be extracted."""


class StaleSessionError(LabError):
    """Another agent saved the session after this one loaded it."""


class RejectedMemoryError(LabError):
    """A guarded store's check rejected a fact."""
