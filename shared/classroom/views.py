"""Tables, banners and conversations. Every piece of text is escaped, wherever it came from."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import IPython.display
from strands.types.content import Messages

from shared.memory import history
from shared.models import get_active_label

# Translucent, so that each works on a light and on a dark theme.
BACKGROUNDS = {
    "blue": "#0072b22b",
    "orange": "#d55e002b",
    "green": "#009e732b",
    "grey": "#8888881f",
}
CELL = "text-align:left;vertical-align:top;white-space:pre-wrap;padding:4px 10px"
BANNER = "padding:8px 12px;border-radius:6px;white-space:pre-wrap"
NO_WRAP = r"^[✓✗] [\w.-]+|\d{4}-\d\d-\d\d"  # a symbol with its value, or a date


def display_bundle(bundle: dict[str, Any], **options: Any) -> Any:
    return IPython.display.display(bundle, raw=True, **options)  # type: ignore[no-untyped-call]


def escape_html(value: object) -> str:
    # A dollar sign in an element of its own cannot open a formula.
    return html.escape(str(value)).replace("$", "<span>$</span>")


def show_html(markup: str, plain: str) -> None:
    wrapped = f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{markup}</div>'
    display_bundle({"text/html": wrapped, "text/plain": plain})


def show_banner(text: str, colour: str = "blue") -> None:
    style = f"background:{BACKGROUNDS[colour]};{BANNER}"
    show_html(f'<div style="{style}">{escape_html(text)}</div>', text)


def table(title: str, rows: Iterable[Mapping[str, object]], origin: str | None = None) -> None:
    """`origin` says where the rows came from. The default is the models that are now active."""
    rows, origin = list(rows), origin or get_active_label()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[format_cell(row.get(column, "")) for column in columns] for row in rows]
    head = "".join(f'<th style="{CELL}">{escape_html(column)}</th>' for column in columns)
    body = "".join(f"<tr>{''.join(map(_render_cell, row))}</tr>" for row in cells)
    grid = f'<table style="margin:4px 0;table-layout:auto"><tr>{head}</tr>{body}</table>'
    lines = [" | ".join(row) for row in [columns, *cells]] if rows else ["(none)"]
    content = grid if rows else "<p>(none)</p>"
    markup = f"<b>{escape_html(title)}</b>{content}<small>{escape_html(origin)}</small>"
    show_html(markup, "\n".join([title, *lines, origin]))


def format_cell(value: object) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}"
        case list() | tuple():
            return "; ".join(map(format_cell, value))
        case dict():
            return ", ".join(f"{key}: {format_cell(each)}" for key, each in value.items())
    return str(value)


def join_labels(labels: Iterable[str]) -> str:
    """The origin of results that may come from several runs."""
    return "; ".join(dict.fromkeys(filter(None, labels)))


def show_conversation(messages: Messages) -> None:
    turns = []
    for message in messages:
        if text := history.get_text(message):
            by_user = message["role"] == "user"
            by_model = "usage" in message.get("metadata", {})
            speaker = "Traveller" if by_user else "Agent" if by_model else "Guardrail"
            turns.append((speaker, text, "blue" if by_user else "grey"))
        for call in history.list_calls([message]):
            turns.append(
                ("Tool call", f"{call['name']}({_format_arguments(call['input'])})", "grey")
            )
        for result in history.list_results([message]):
            speaker = "Hook" if history.is_rejection(result) else "Tool result"
            colour = "orange" if result.get("status") == "error" else "green"
            turns.append((speaker, history.get_text(result), colour))
    show_turns(turns)


def show_turns(turns: list[tuple[str, str, str]]) -> None:
    """Each turn is a speaker, a text and a key of `BACKGROUNDS`."""
    rows = "".join(
        f'<div style="display:flex;gap:10px;margin:2px 0;padding:4px 10px;border-radius:6px;'
        f'background:{BACKGROUNDS[colour]}"><b style="flex:0 0 7em">{escape_html(speaker)}</b> '
        f'<span style="white-space:pre-wrap;overflow-wrap:anywhere">'
        f"{escape_html(words)}</span></div>"
        for speaker, words, colour in turns
    )
    show_html(rows, "\n".join(f"{speaker}: {words}" for speaker, words, _ in turns))


def _render_cell(text: str) -> str:
    colour = {"✓": "green", "✗": "orange"}.get(text[:1])
    markup = re.sub(NO_WRAP, r'<span style="white-space:pre">\g<0></span>', escape_html(text))
    background = f";background:{BACKGROUNDS[colour]}" if colour else ""
    return f'<td style="{CELL}{background}">{markup}</td>'


def _format_arguments(given: object) -> str:
    if not isinstance(given, dict):
        return json.dumps(given)
    return ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in given.items())
