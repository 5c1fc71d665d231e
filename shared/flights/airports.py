"""Look-ups in the published lists of airports and cities."""

import re
from functools import cache

lazy import airportsdata
lazy from babel import Locale

from shared.parsing.text import fold_text

# Common names that the airport list lacks, or lists under a suburb.
CITY_ALIASES = {
    "NYC": ["manhattan"], "EWR": ["new york", "nyc"], "LAX": ["la", "l a"],
    "SFO": ["sf", "san fran"], "LAS": ["vegas"], "WAS": ["dc", "d c"], "PHL": ["philly"],
    "DEL": ["delhi"], "FRA": ["frankfurt"], "VCE": ["venice"],
    "NAP": ["naples"], "FLR": ["florence"], "DPS": ["bali"], "SVQ": ["seville", "sevilla"],
}  # fmt: skip
# Words in an airport's name that do not identify it.
COMMON_WORDS = re.compile(
    r"airport|international|intl|national|regional|municipal|county|field|city|metro|capital|air"
    r"|base|north\w*|south\w*|east|west|saint|santa|fort|port|lake|island|general|from|first"
)


def normalize_name(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", fold_text(text).replace("'", "")))


@cache
def _load_airports() -> dict[str, tuple[str, str]]:
    return {code: (row["name"], row["city"]) for code, row in airportsdata.load("IATA").items()}


@cache
def _load_cities() -> dict[str, tuple[str, frozenset[str]]]:
    """The cities that have several airports and a code of their own, such as NYC."""
    rows = airportsdata.load_iata_macs().items()
    return {code: (row["name"], frozenset(row["airports"])) for code, row in rows}


def get_airports(code: str) -> frozenset[str]:
    """The airport itself, or all of a city's airports. Empty when there is no such code."""
    if code in _load_airports():
        return frozenset([code])
    return _load_cities()[code][1] if code in _load_cities() else frozenset()


@cache
def build_city_index() -> dict[str, frozenset[str]]:
    """The airport and city codes for each normalised city name."""
    index: dict[str, set[str]] = {}
    for code, (name, city) in _load_airports().items():
        names = [city, *re.split(r"[/,]| - ", city)]
        if "International" in name:  # "Vancouver International" is filed under Richmond
            names += re.findall(r"^([^/-]{4,}?)(?:[/-]| International)", name)
        for city_name in (n for n in map(normalize_name, names) if n[:1].isalpha()):
            index.setdefault(city_name, set()).add(code)
    # A metropolitan area overrides smaller cities of its name, such as Paris, Texas.
    index |= {
        normalize_name(name): {code, *airports} for code, (name, airports) in _load_cities().items()
    }
    # Unicode's CLDR has the Spanish name of each city that a time zone is named for.
    for zone, names in Locale("es").time_zones.items():
        if "city" in names and (codes := index.get(normalize_name(zone.rpartition("/")[2]))):
            index.setdefault(normalize_name(names["city"]), set()).update(codes)
    for code, names in CITY_ALIASES.items():
        for city_name in names:
            index.setdefault(city_name, set()).update({code}, get_airports(code))
    return {name: frozenset(codes) for name, codes in index.items()}


def is_major_city(name: str) -> bool:
    """Whether it has an international airport or a city code. Many small towns are also words."""
    return any(map(is_major_code, build_city_index().get(normalize_name(name), ())))


def is_major_code(code: str) -> bool:
    return code.upper() in _load_cities() or "International" in _load_airports()[code.upper()][0]


def is_country(name: str) -> bool:
    return name in Locale("en").territories.values() or name == "USA"


@cache
def build_airport_word_index() -> dict[str, frozenset[str]]:
    """The airport codes for each distinctive word, such as "heathrow"."""
    index: dict[str, set[str]] = {}
    for code, (name, city) in _load_airports().items():
        for word in set(normalize_name(name).split()) - set(normalize_name(city).split()):
            if len(word) > 3 and not COMMON_WORDS.fullmatch(word):
                index.setdefault(word, set()).add(code)
    return {word: frozenset(codes) for word, codes in index.items() if len(codes) <= 5}
