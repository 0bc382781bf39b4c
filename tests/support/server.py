"""A real `slotwise serve` process, and a client that reads like the business it tests."""

import datetime as dt
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import httpx

ADMIN_TOKEN = "test-admin-token"
# A Monday. Every new list starts at this time.
START = "2027-01-04T08:00:00Z"


def day(offset):
    """The date this many days after START."""
    return (dt.date(2027, 1, 4) + dt.timedelta(days=offset)).isoformat()


def event(type, id=None, **data):
    return {"id": id or uuid.uuid4().hex, "type": type, "data": data}


def block(offset, block_id=None, **fields):
    limit = {} if "minutes" in fields else {"cases": 1}
    return event("block.set", block_id=block_id or f"b{offset}", date=day(offset), **limit | fields)


def case(case_id, urgency=1, **fields):
    return event("case.listed", case_id=case_id, urgency=urgency, **fields)


def override(case_id, block_id, reason="other", **fields):
    return event("booking.overridden", case_id=case_id, block_id=block_id, reason=reason, **fields)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come to hold"
        time.sleep(0.05)
    return result


def new_list(http, list_id=None, **settings):
    """A list of its own for one test. It plans by FIFO unless told otherwise."""
    waiting_list = WaitingList(http, list_id or f"t-{uuid.uuid4().hex[:12]}")
    response = http.put(waiting_list.path, json={"planner": "fifo"} | settings)
    assert response.status_code == 200, response.text
    return waiting_list


class Server:
    """Any running gateway whose clock is manual and began at START."""

    def __init__(self, url, token=ADMIN_TOKEN):
        self.url, self.token = url, token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=150, trust_env=False)

    def new_list(self, **settings):
        return new_list(self.http, **settings)


class ServeProcess(Server):
    def __init__(self, data, *, clock=START, env=None, command=None, cwd=None):
        self.log = Path(f"{data}.log")
        command = command or [sys.executable, "-m", "slotwise.cli.main"]
        arguments = ["serve", "--data", str(data), "--port", "0"]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SLOTWISE_")}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *arguments, *(["--manual-clock", clock] if clock else [])],
                env=inherited | {"SLOTWISE_ADMIN_TOKEN": ADMIN_TOKEN} | (env or {}),
                stderr=log,
                cwd=cwd,
            )
        super().__init__(until(self._url, 120))

    def _url(self):
        assert self.process.poll() is None, self.log.read_text()
        match = re.search(r"serving at (\S+)\n", self.log.read_text())
        return match and match[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


class WaitingList:
    def __init__(self, http, list_id):
        self.http, self.id, self.path = http, list_id, f"/v1/lists/{list_id}"

    def post(self, *events):
        """Each event's result, once it and its replanning are applied."""
        response = self.http.post(f"{self.path}/events?wait=true", json=list(events))
        assert response.status_code == 200, response.text
        return response.json()["results"]

    def given(self, *events):
        results = self.post(*events)
        assert [r for r in results if r["status"] != "applied"] == []

    def refusal(self, event):
        (result,) = self.post(event)
        assert result["status"] == "rejected", result
        return result["reason"]

    def get(self, path, **params):
        response = self.http.get(f"{self.path}{path}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def cases(self):
        return {c["case_id"]: c for c in self.get("/schedule", limit=10_000)["cases"]}

    def case(self, case_id):
        return self.get(f"/cases/{quote(case_id, safe='')}")

    def dates(self, kind):
        """By case, the date of its "offer" or its "booking"."""
        return {c["case_id"]: c[kind]["date"] for c in self.cases().values() if c[kind]}

    def answer(self, case_id, verb):
        offer_id = self.case(case_id)["offer"]["offer_id"]
        return event(f"offer.{verb}", case_id=case_id, offer_id=offer_id)

    def accept(self, *case_ids):
        self.given(*(self.answer(case_id, "accepted") for case_id in case_ids))

    def decline(self, *case_ids):
        self.given(*(self.answer(case_id, "declined") for case_id in case_ids))

    def tick(self, offset, time="08:00"):
        self.given(event("clock.ticked", now=f"{day(offset)}T{time}:00Z"))
