"""Books flights, and kills its own process before or after the save that argv[2] selects."""

import itertools
import os
import sys

import psutil

from shared.duffel_tools import use_fares
from shared.flights.fake_duffel import create_sample_fares
from tests.scripted import (
    ScriptedModel,
    build_call,
    create_guardrail,
    create_travel_agent,
    format_future_date,
)

directory, kill_index = sys.argv[1], int(sys.argv[2])
counter, replace = itertools.count(1), os.replace


def kill_if_due():
    if next(counter) == kill_index:
        psutil.Process().kill()


def replace_or_kill(*paths):
    kill_if_due()
    replace(*paths)
    kill_if_due()


os.replace = replace_or_kill
use_fares(create_sample_fares())
steps = [build_call(), "Booked.", build_call(cabin_class="ultra"), "Which cabin?"]
model = ScriptedModel(*steps, build_call(departure_date=format_future_date(9)), "OK")
agent = create_travel_agent(model, directory, [create_guardrail()])
for day in (format_future_date(30), "", format_future_date(9)):
    agent("Book it.")
    print(day, flush=True)
