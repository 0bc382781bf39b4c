"""What a release offered to programs only grows, and each way of shrinking it is noticed."""

import copy
from pathlib import Path
from typing import Literal

import pytest
from pydantic import Field, create_model

import slotwise.marl
from slotwise.cli.commands import serve
from slotwise.gateway import config
from slotwise.gateway.routes import schedule
from slotwise.messages.envelope import payload_types
from slotwise.runtime.folding import DEAD_LETTERS
from slotwise.runtime.handlers import Fold
from tests.release.containing import refuse
from tests.release.stored import read_json
from tests.release.surface import listing
from tests.release.surface.compare import breaks

ROOT = Path(__file__).parents[2]


def test_all_that_a_release_offered_is_still_there(release, http):
    released = read_json(release, "surface")
    refuse(
        breaks(released, listing.surface(ROOT, http, released)),
        f"A program written against {release} would break.",
    )


@pytest.fixture
def noticed(release):
    """What the guard says of one part of the surface."""
    released = read_json(release, "surface")

    def compare(part):
        kinds = {path.split(" > ")[0] for path in part}
        return breaks({p: i for p, i in released.items() if p.split(" > ")[0] in kinds}, part)

    return compare


def gone(path):
    return f"{path} is gone. Put it back; a new name may stand beside it."


def remade(model, *, without=(), **more):
    fields = {name: (f.annotation, f) for name, f in model.model_fields.items()}
    return create_model("Planted", **{k: v for k, v in fields.items() if k not in without} | more)


def test_a_dropped_route_is_noticed(noticed, monkeypatch):
    kept = [route for route in schedule.router.routes if not route.path.endswith("/edits")]
    monkeypatch.setattr(schedule.router, "routes", kept)
    with listing.application() as http:
        assert noticed(listing.routes(http.app)) == [gone("route > GET /v1/lists/{}/edits")]


def test_a_renamed_field_of_an_answer_is_noticed(noticed, http, monkeypatch):
    document = copy.deepcopy(http.app.openapi())
    fields = document["components"]["schemas"]["PatientLink"]["properties"]
    fields["address"] = fields.pop("url")
    monkeypatch.setattr(http.app, "openapi", lambda: document)
    route = "route > GET /v1/lists/{}/cases/{}/link"
    assert noticed(listing.routes(http.app)) == [gone(f"{route} > 200 application/json > url")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"note": (str, "")}, []),
        ({"by": (Literal["patient", "hospital", "surgeon"], "patient")}, []),
        ({"without": ["by"], "who": (str, "")}, ["by is gone"]),
        ({"note": (str, ...)}, ["note is newly required. Give it a default."]),
        ({"by": (Literal["patient"], ...)}, ["by has lost the values hospital"]),
        ({"case_id": (int, ...)}, ["case_id has lost the types string"]),
        ({"case_id": (str, Field(max_length=8))}, ["case_id has a maxLength of 8"]),
    ],
)
def test_a_message_may_gain_a_field_or_a_value_and_lose_none(
    noticed, monkeypatch, change, expected
):
    types = payload_types()
    monkeypatch.setitem(types, "booking.cancelled", remade(types["booking.cancelled"], **change))
    found = noticed(listing.messages())
    assert len(found) == len(expected)
    for fault, words in zip(found, expected, strict=True):
        assert fault.startswith(f"message > booking.cancelled > {words}")


def test_a_renamed_field_of_a_stored_record_is_noticed(noticed, folds):
    (patient,) = (fold for fold in folds if fold.name == "patient")
    state = patient.create()
    state.table("case", remade(state._tables.pop("case")._model, without=["due"], by=(str, "")))
    planted = Fold(patient.name, patient.topic, lambda: state)
    found = noticed(listing.records([*(fold for fold in folds if fold is not patient), planted]))
    assert found == [gone("stored record > patient/case > due")]


def test_a_renamed_flag_is_noticed(noticed, monkeypatch):
    add_arguments = serve.add_arguments

    def renamed(parser):
        add_arguments(parser)
        parser._option_string_actions["--manual-clock"].option_strings = ["--clock"]

    monkeypatch.setattr(serve, "add_arguments", renamed)
    assert noticed(listing.commands()) == [gone("command > serve > --manual-clock")]


def test_a_dropped_setting_is_noticed(noticed, monkeypatch):
    fewer = create_model("Planted", __base__=config.Config, admin_token=(str | None, None))
    for module in listing._modules_with(r"\bGatewayConfig\b"):
        monkeypatch.setattr(module, "GatewayConfig", fewer, raising=False)
    assert noticed(listing.settings()) == [gone("setting > SLOTWISE_SECRET_KEY")]


def test_a_renamed_helm_value_is_noticed(noticed, tmp_path):
    for name in ("values.yaml", "values.schema.json"):
        text = (ROOT / "helm/slotwise" / name).read_text()
        (tmp_path / name).write_text(text.replace("logLevel", "verbosity"))
    expected = [gone("Helm default > logLevel"), gone("Helm value > logLevel")]
    assert noticed(listing.helm_values(tmp_path)) == expected


def test_a_dropped_python_name_and_a_new_required_argument_are_noticed(noticed, monkeypatch):
    monkeypatch.delattr(slotwise.marl, "parallel_env")
    monkeypatch.setattr("slotwise.cli.main.main", planted := lambda mode, argv=None: 0)
    planted.__module__ = "slotwise.cli.main"
    main = "Python name > slotwise.cli.main.main"
    assert [fault.split(". ")[0] for fault in noticed(listing.python_names())] == [
        f"{main} > argv was argument 1, and is no longer",
        f"{main} > mode is newly required",
        "Python name > slotwise.marl.parallel_env is gone",
    ]


def test_a_heading_that_is_no_longer_understood_is_noticed(noticed, release, http, monkeypatch):
    match = listing.headings.match
    monkeypatch.setattr(
        listing.headings,
        "match",
        lambda kind, names, mapping: {} if names == ["breachdate"] else match(kind, names, mapping),
    )
    found = noticed(listing.columns(http, read_json(release, "surface")))
    assert found == [gone("imported heading > cases > breachdate")]


def test_a_dropped_metric_is_noticed(noticed, http):
    listing.REGISTRY.unregister(DEAD_LETTERS)
    try:
        assert noticed(listing.metrics(http)) == [gone("metric > slotwise_dead_letters")]
    finally:
        listing.REGISTRY.register(DEAD_LETTERS)
