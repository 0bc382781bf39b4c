"""A patient who reads their page and sends its own forms, with no browser."""

import re

from bs4 import BeautifulSoup
from icalendar import Calendar

from tests.support.access import link_to
from tests.support.server import block, case, event

BY_HAND = {"Sec-Fetch-User": "?1"}


class Tab:
    """One page as it was loaded, however out of date it becomes."""

    def __init__(self, http, response):
        assert response.headers["content-type"].startswith("text/html"), response.text
        self.http, self.response = http, response
        self.soup = BeautifulSoup(re.sub("</?strong>", "", response.text), "html.parser")
        self.heading = self.soup.h1.get_text()
        self.text = self.soup.main.get_text(" ", strip=True)

    def _named(self, name):
        found = [e for e in self.soup.select("main a, main button") if e.get_text() == name]
        assert found, f"{name!r} is not on this page: {self.text}"
        return found[0]

    def has(self, name):
        return any(each.get_text() == name for each in self.soup.select("main a, main button"))

    def press(self, name, **typed):
        control = self._named(name)
        if control.name == "a":
            return Tab(self.http, self.http.get(control["href"], follow_redirects=True))
        form = control.find_parent("form")
        sent = [*form.select("input[type=hidden]"), *([control] if control.get("name") else [])]
        data = {each["name"]: each["value"] for each in sent} | typed
        return Tab(self.http, self.http.post(form["action"], data=data, follow_redirects=True))

    def choices(self):
        return [each["value"] for each in self.soup.select("input[type=radio]")]


class Patient:
    def __init__(self, http, waiting_list, case_id):
        self.http, self.link = http, link_to(waiting_list, case_id)

    def open(self, path="", headers=BY_HAND):
        response = self.http.get(self.link + path, headers=headers, follow_redirects=True)
        return Tab(self.http, response)

    def calendar(self):
        """The one event of their calendar file, or None if they are sent back to the page."""
        response = self.http.get(f"{self.link}/calendar.ics", follow_redirects=False)
        return Calendar.from_ical(response.text).events[0] if response.is_success else None


def ask_to_give_way(server, **settings):
    """`routine` is booked for day 3 and asked to take day 20, which `worse` would give up."""
    waiting_list = server.new_list(planner="lookahead", **settings)
    waiting_list.given(block(3), block(20), case("routine"), case("worse"))
    waiting_list.accept("routine", "worse")
    waiting_list.given(event("case.changed", case_id="worse", urgency=3))
    return waiting_list
