"""Lesson 2's charts, each with a finding that is computed from the run."""

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from shared.classroom.charts import bar_chart
from shared.classroom.reflection.ablation import ARMS
from shared.classroom.reflection.contract_views import (
    Scores,
    count_right_fields,
    count_wrong_approved,
    get_origin,
)
from shared.classroom.reflection.samples import Sample
from shared.extraction.results import Extraction
from shared.models.providers import DEFAULT_MODELS
from shared.reflection import Round
from shared.token_meter import Call, TokenMeter

ROLES = ("actor", "critic")


def compare_arms(question: str, arms: Mapping[str, Scores]) -> None:
    fields = sum(map(len, next(iter(arms.values())).values()))
    right = {arm: count_right_fields(scores) for arm, scores in arms.items()}
    wrong = {arm: count_wrong_approved(scores) for arm, scores in arms.items()}
    panels = {f"Right fields, of {fields}": right, "Wrong, delivered as good": wrong}
    bar_chart(question, panels, one_scale=True, origin=get_origin(*arms.values()))
    for previous, new in pairwise(arms):
        # Only an arm named "+ …" builds on the one before it.
        old = previous if new.startswith("+") else next(iter(arms))
        right_change, wrong_change = right[new] - right[old], wrong[new] - wrong[old]
        better, worse = right_change > 0 or wrong_change < 0, right_change < 0 or wrong_change > 0
        verdict = "did not help" if not better else "had mixed effects" if worse else "helped"
        change = f"{right_change:+} right, {wrong_change:+} wrong delivered"
        print(f"{new.lstrip('+ ')}: {verdict}, against {old.lstrip('+ ')} ({change}).")


def compare_stages(contracts: Collection[Sample], results: Mapping[str, Extraction]) -> None:
    """One bar for each cause, and the number of drafts that each stage rejected."""
    arms = {
        arm: {each.name: each.score_extraction(results[each.name], arm) for each in contracts}
        for arm in ARMS
    }
    compare_arms("Which stage earns the gain, field by field?", arms)
    rounds = [*field.rounds for result in results.values() for field in result.fields.values()]
    rejected = [each for each in rounds if not each.approved]
    critic_count = sum(map(_was_judged, rejected))
    print(f"Of {len(rounds)} drafts, code rejected {len(rejected) - critic_count}.")
    print(f"Another {critic_count} passed code and were not approved by the critic stage.")


def _was_judged(each: Round) -> bool:
    return any(call.role == "critic" for call in each.calls)


def list_repairs(results: Iterable[Extraction]) -> dict[str, list[Round]]:
    """The loops with several rounds. Those repaired after a critic's rejection come first."""
    loops = [
        (f"{Path(result.file).stem} {name}", field.rounds)
        for result in results
        for name, field in result.fields.items()
        if len(field.rounds) > 1
    ]

    def is_repaired_catch(rounds: list[Round]) -> bool:
        return (
            _was_judged(rounds[0]) and rounds[-1].approved and rounds[0].draft != rounds[-1].draft
        )

    if all(rounds[0].draft == rounds[-1].draft for _, rounds in loops):
        return {}  # a second round that only read further passages repaired nothing
    return dict(sorted(loops, key=lambda loop: not is_repaired_catch(loop[1])))


def print_loop_cost(results: Collection[Extraction], before: Scores, after: Scores) -> None:
    """Everything after each field's first draft is the loop's."""
    loops = [field.rounds for result in results for field in result.fields.values()]
    extra = TokenMeter([*[*each.calls for each in rounds][1:] for rounds in loops])
    cost = f"{extra.tokens:,} tokens and {extra.seconds:.0f} s"
    print(f"Reflection added {cost} in all, over {len(results)} contracts.")
    first, last = count_right_fields(before), count_right_fields(after)
    print(f"Right fields, of {len(loops)}: {first} before it, and {last} after.")
    if (stopped := count_wrong_approved(before) - count_wrong_approved(after)) > 0:
        print(f"It pays if a wrong field costs you more than {extra.tokens // stopped:,} tokens.")
    else:
        print("It stopped no wrong field on this run, so it did not pay.")


def show_cost_charts(runs: Mapping[str, list[Call]]) -> None:
    """`runs` has the calls of each run, by name."""
    meter = TokenMeter([*calls for calls in runs.values()])
    if len({call.model for call in meter.calls}) == 1:
        print("One model played both roles on this run.")
    tokens = {
        f"Total tokens: {run}": {r: TokenMeter(calls).only(role=r).tokens for r in ROLES}
        for run, calls in runs.items()
    }
    bar_chart("Who spends the tokens?", tokens, one_scale=True, origin=meter.label)

    sonnet, haiku = DEFAULT_MODELS["anthropic"]
    cents = {
        f"Both runs: Sonnet judged by {name}": {
            "actor": 100 * (meter.only(role="actor").dollars(sonnet) or 0),
            "critic": 100 * (meter.only(role="critic").dollars(critic) or 0),
        }
        for name, critic in {"Sonnet": sonnet, "Haiku": haiku}.items()
    }
    question = "What would those tokens cost? An estimate at list price"
    bar_chart(question, cents, "{:.2f}¢", one_scale=True, origin=meter.label)
