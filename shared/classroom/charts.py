"""Bar charts and flow diagrams, on a white card that reads in a dark theme too."""

import base64
import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

from shared.classroom.views import display_bundle
from shared.models import get_active_label

# The Okabe-Ito palette, which colour-blind readers can tell apart.
ORANGE, AMBER, SKY, BLUE, GREEN, PINK, GREY = (
    "#D55E00", "#E69F00", "#56B4E9", "#0072B2", "#009E73", "#CC79A7", "#777777",
)  # fmt: skip
COLOUR_BY_ARM = {
    "no guard": ORANGE,
    "better prompt": PINK,
    "plain hook": SKY,
    "guardrail": BLUE,
    "guardrail + trimming": GREEN,
    "no guard + trimming": AMBER,
    "one pass": ORANGE,
    "+ code checks": SKY,
    "+ critic": BLUE,
    "weak criteria": GREY,
    "strong criteria": PINK,
    "actor": GREEN,
    "critic": PINK,
}
STYLE: Any = {"font.size": 12, "text.parse_math": False}
WIDTH = 9.5  # inches
DPI = 130

type Panels = Mapping[str, Mapping[str, float]]


def bar_chart(
    question: str,
    panels: Panels,
    number_format: str = "{:,.0f}",
    one_scale: bool = False,
    origin: str = "",
) -> None:
    """One panel for each measure, and one bar for each arm. `origin` labels the results' run."""
    origin = origin or get_active_label()
    # The numbers go out as text too: for screen readers, and for the notebook tests.
    lines = [
        f"{measure}: " + ", ".join(f"{arm} {number_format.format(v)}" for arm, v in bars.items())
        for measure, bars in panels.items()
    ]
    _show_image(
        draw_bars(question, panels, origin, number_format, one_scale),
        "\n".join([question, *lines, origin]),
    )


def draw_bars(
    question: str,
    panels: Panels,
    origin: str,
    number_format: str = "{:,.0f}",
    one_scale: bool = False,
) -> bytes:
    arms = list(dict.fromkeys(arm for bars in panels.values() for arm in bars))
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 1.8 + 0.45 * len(arms)), facecolor="white")
        figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.08)
        axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axis, (measure, bars) in zip(axes, panels.items(), strict=True):
            colours = [COLOUR_BY_ARM.get(arm) or COLOUR_BY_ARM.get(measure, GREY) for arm in bars]
            container = axis.barh([*map(arms.index, bars)], [*bars.values()], 0.7, color=colours)
            axis.bar_label(container, [*map(number_format.format, bars.values())], padding=4)
            axis.set_title(textwrap.fill(measure, 72 // len(panels)), loc="left", fontsize=12)
            values = [*each.values() for each in panels.values()] if one_scale else [*bars.values()]
            low, high = min(0, *values), max(0, *values)
            margin = 0.35 * (high - low) or 1  # for the labels
            axis.set_xlim(low - margin if low else 0, high + margin)
            axis.set_xticks([])
            axis.tick_params(left=False)
            axis.spines[["top", "right", "bottom"]].set_visible(False)
        axes[0].set_yticks(range(len(arms)), arms)
        axes[0].invert_yaxis()
        figure.suptitle(question, x=0.01, ha="left", fontsize=15, fontweight="bold")
        figure.supxlabel(origin, x=0.99, ha="right", fontsize=9, color="#555555")
        return _encode_png(figure)


def show_flow_diagram(steps: Sequence[str], back: tuple[int, int, str]) -> None:
    """Boxes from left to right. `back` is an arrow to an earlier box: from, to, and a label."""
    source, target, label = back
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 2.1), facecolor="white")
        axis = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, len(steps) - 0.5), ylim=(-1.3, 0.7))
        axis.set_axis_off()
        arrow = {"arrowstyle": "-|>", "linewidth": 2, "mutation_scale": 18}
        box = {"boxstyle": "round,pad=0.6", "facecolor": "#E3F1FA", "edgecolor": BLUE}
        for position, step in enumerate(steps):
            axis.text(position, 0, textwrap.fill(step, 12), ha="center", va="center", bbox=box)
            if position:
                ends = (position - 0.36, 0), (position - 0.64, 0)
                axis.annotate("", *ends, arrowprops=arrow | {"color": GREY})
        axis.plot([source, source, target], [-0.45, -0.85, -0.85], color=ORANGE, linewidth=2)
        tip, tail = (target, -0.42), (target, -0.87)
        axis.annotate("", tip, tail, arrowprops=arrow | {"color": ORANGE})
        axis.text((source + target) / 2, -0.95, label, ha="center", va="top", color="#A84A00")
        _show_image(
            _encode_png(figure), f"{' -> '.join(steps)}. From '{steps[source]}' back: {label}."
        )


def _encode_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DPI, metadata={"Software": None})
    return image.getvalue()


def _show_image(png: bytes, description: str) -> None:
    bundle = {"image/png": base64.b64encode(png).decode(), "text/plain": description}
    display_bundle(bundle, metadata={"image/png": {"width": 800, "alt": description}})
