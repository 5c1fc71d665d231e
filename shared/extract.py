"""python -m shared.extract FILE_OR_DIRECTORY...: one JSON line for each document."""

import argparse
import csv
import importlib.util
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

lazy from pydantic import BaseModel
lazy from strands.models import Model

from shared.errors import DocumentError, LabError, SchemaError
from shared.extraction.documents import SUFFIXES
lazy from shared.extraction.contract import CONTRACT_FIELDS, extract_contract
lazy from shared.extraction.fields import describe_schema
lazy from shared.extraction.pipeline import extract_fields
lazy from shared.extraction.saved_results import SavedResults

WORD_PROCESSOR_SUFFIXES = (".doc", ".docx", ".odt", ".rtf")


def extract_files(
    paths: Iterable[str | Path],
    actor: Model | None = None,
    critic: Model | None = None,
    progress: Callable[[str], None] = lambda line: None,
    schema: type[BaseModel] | None = None,
    saved: SavedResults | None = None,
    resume: bool = False,
) -> Iterator[dict[str, Any]]:
    """Each document's result as soon as it is ready. A bad file does not stop the others."""
    extract = partial(extract_fields, schema=schema) if schema else extract_contract
    files = [*_list_documents(Path(path), progress) for path in paths]
    for number, file in enumerate(files, 1):
        progress(f"[{number}/{len(files)}] {file}")
        saved_path = saved.get_path(file) if saved else None
        if resume and saved and saved_path and (result := saved.load_result(saved_path)):
            yield result | {"file": str(file)}
            continue
        try:
            if file.is_dir():
                raise DocumentError("The directory holds no .pdf or .txt file. Check its path.")
            extraction = extract(file, actor=actor, critic=critic)
        except DocumentError as error:
            empty = {"iterations": 0, "tokens": 0, "fields": {}}
            yield {"file": str(file), "status": "error", "error": str(error), **empty}
            continue
        if saved and saved_path and not any(f.has_model_error for f in extraction.fields.values()):
            try:
                saved.save_result(saved_path, extraction.to_json())
            except OSError as error:
                progress(f"The result was not saved for --resume: {error}")
        yield extraction.to_json()


def load_schema(reference: str) -> type[BaseModel]:
    """`reference` is FILE.py:CLASS."""
    file, _, name = reference.rpartition(":")
    if not (file.endswith(".py") and Path(file).is_file()):
        raise SchemaError(f"--schema must be FILE.py:CLASS with an existing file, not {reference}.")
    spec: Any = importlib.util.spec_from_file_location("user_schemas", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        schema: type[BaseModel] = getattr(module, name)
    except Exception as error:
        raise SchemaError(f"{reference} cannot be loaded: {error!r}. Correct it.") from None
    describe_schema(schema)
    return schema


def format_row(result: dict[str, Any], names: Sequence[str]) -> list[str]:
    fields = result["fields"]
    unapproved = ", ".join(name for name, field in fields.items() if not field["approved"])
    issues = result.get("error") or "\n".join([*field["issues"] for field in fields.values()])
    values = [_format_cell(fields[name]["value"]) if fields else "" for name in names]
    cells = [result["file"], result["status"], *values, unapproved, issues]
    # A spreadsheet would run a cell that starts like a formula.
    return [f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells]


def _format_cell(value: Any) -> str:
    match value:
        case [dict(), *_]:
            return "\n".join(f"{clause['kind']}: {clause['quote']}" for clause in value)
        case list():
            return "; ".join(map(str, value))
    return "" if value is None else str(value)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m shared.extract", description=__doc__)
    parser.add_argument("paths", nargs="+", metavar="FILE_OR_DIRECTORY", help=".pdf or .txt")
    parser.add_argument("--schema", metavar="FILE.py:CLASS", help="a flat Pydantic model")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a new table")
    parser.add_argument("--resume", action="store_true", help="reuse finished results")
    options = parser.parse_args(arguments)
    failed = False
    try:
        with ExitStack() as files:
            schema = load_schema(options.schema) if options.schema else None
            names = list(schema.model_fields if schema else CONTRACT_FIELDS)
            if table := options.csv and _create_table(options.csv, files):
                table.writerow(["file", "status", *names, "needs_review", "issues"])
            for result in extract_files(
                options.paths,
                progress=partial(print, file=sys.stderr),
                schema=schema,
                saved=SavedResults(schema),
                resume=options.resume,
            ):
                print(json.dumps(result), flush=True)
                failed |= result["status"] == "error"
                if table:
                    table.writerow(format_row(result, names))
    except LabError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Add --resume to reuse the finished results.", file=sys.stderr)
        return 130
    return int(failed)


def _create_table(path: Path, files: ExitStack) -> Any:
    try:
        # An existing file may hold a reviewer's edits, so it is kept. Excel needs the BOM.
        file = files.enter_context(path.open("x", 1, "utf-8-sig", "replace", newline=""))
    except OSError as error:
        raise LabError(f"{path} cannot be created: {error.strerror}. Name a new file.") from None
    return csv.writer(file)


def _list_documents(path: Path, report: Callable[[str], None]) -> list[Path]:
    """A Word file is listed too, so that it gets its own error."""
    documents = []
    for file in sorted(each for each in path.rglob("*") if each.is_file()):
        if file.name.startswith((".", "~$")):
            report(f"Skipped {file}: it is a hidden or temporary file")
        elif file.suffix.lower() not in (*SUFFIXES, *WORD_PROCESSOR_SUFFIXES):
            report(f"Skipped {file}: it is not a .pdf or .txt file")
        else:
            documents.append(file)
    return documents or [path]


if __name__ == "__main__":
    sys.exit(main())
