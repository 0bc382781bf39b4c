"""A region's public holidays, to be offered as closures."""

import datetime as dt
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from slotwise.gateway.problems import Problem

_AHEAD = dt.timedelta(days=366)


class Holiday(BaseModel):
    date: dt.date
    name: str


class Holidays(BaseModel):
    country: str | None
    region: str | None
    regions: list[str]
    holidays: list[Holiday]


@cache
def _countries() -> dict[str, str]:
    """By time zone."""
    lines = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {row[2]: row[0] for row in rows}


def coming_holidays(today: dt.date, timezone: str, country: str, region: str) -> Holidays:
    """Of the next year. With no `country`, the time zone's, if the library knows that one."""
    if not (code := country.strip().upper() or _countries().get(timezone)):
        return Holidays(country=None, region=None, regions=[], holidays=[])
    # It is slow to load, and few requests need it.
    import holidays

    try:
        if not (code.isalpha() and len(code) <= 3):
            raise NotImplementedError
        regions = list(holidays.country_holidays(code).subdivisions)
    except NotImplementedError:
        raise Problem(422, f"no holidays are known for {code}; give a code such as GB") from None
    if region and region not in regions:
        raise Problem(422, f"the regions of {code} are: {', '.join(regions) or 'none'}")
    last = today + _AHEAD
    years = range(today.year, last.year + 1)
    days = holidays.country_holidays(code, region or None, years, language="en_US")
    coming = [Holiday(date=on, name=days[on]) for on in sorted(days) if today <= on <= last]
    return Holidays(country=code, region=region or None, regions=regions, holidays=coming)
