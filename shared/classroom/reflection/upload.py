"""A file upload in chunks. ipywidgets' own sends one message, which Jupyter drops above 10 MB."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from shared.errors import LabError
from shared.extraction.documents import MAX_BYTES


class FileUpload(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    max_bytes = traitlets.Int(MAX_BYTES).tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self._name, self._size, self._content = "", 0, bytearray()
        self.on_msg(self._receive_message)

    def _receive_message(self, _: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        if "name" in message:
            self._name, self._size = Path(message["name"]).name, message["size"]
            self._content.clear()
        self._content += b"".join(buffers)

    def save_file(self, directory: Path) -> Path:
        """Raises `LabError` unless a whole file has arrived."""
        if not self._name:
            raise LabError("Choose a .pdf or .txt file first.")
        if self._size > self.max_bytes:
            limit = self.max_bytes // 10**6
            raise LabError(f"{self._name} is over the limit of {limit} MB. Split the document.")
        if len(self._content) != self._size:
            raise LabError(f"{self._name} is still being uploaded. Try again in a moment.")
        path = directory / self._name
        path.write_bytes(self._content)
        return path
