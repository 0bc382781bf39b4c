"""The surface of whichever Slotwise is installed: `python -m tests.release.surface.listing ROOT`.

ROOT is its checkout. This runs under earlier releases too, so it looks for things by their kind.
"""

import argparse
import csv
import inspect
import json
import pkgutil
import re
import sys
from contextlib import closing, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import yaml
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

import slotwise
from slotwise.cli.main import main
from slotwise.domain.settings import ListSettings
from slotwise.formats.tables import headings
from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway
from slotwise.messages.envelope import CloudEvent, Topic, payload_types
from slotwise.messages.mappings import TableMapping
from slotwise.runtime.backups import Backup
from slotwise.runtime.config import Config
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.lists import Marks
from tests.release.surface.schemas import items_of

# Besides each `__all__`: what the manual or a script names, and what `parallel_env` is made of.
DOCUMENTED = (
    "slotwise.cli.main:main",
    "slotwise.marl.environment:SchedulingEnv",
    "slotwise.marl.game:Game",
    "slotwise.marl.protocol:BatchedGame",
    "slotwise.marl.rules:Rules",
)
_KINDS = ("cases", "blocks", "surgeons")


@cache
def _sources():
    return {
        ".".join(("slotwise", *file.relative_to(folder).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): file.read_text()
        for folder in slotwise.__path__
        for file in sorted(Path(folder).rglob("*.py"))
    }


def _modules_with(pattern):
    """Only these are imported: some others need PyTorch."""
    return [import_module(n) for n, text in _sources().items() if re.search(pattern, text, re.M)]


@contextmanager
def application():
    """A client of the whole product, in this process, with a list called `any`."""
    (wiring,) = _modules_with(r"^def wire\(")
    with closing(Embedded(None, wiring.wire())) as runtime:
        runtime.start()
        app = create_app(Gateway(runtime, admin_token="any", secret_key="any"))
        http = TestClient(app, headers={"Authorization": "Bearer any"})
        http.put("/v1/lists/any", json={"planner": "fifo"}).raise_for_status()
        yield http


def _plain(path):
    """A path's parameters have no names that a caller sees."""
    return re.sub(r"\{.*?\}", "{}", path)


def routes(app):
    found = {
        f"route > {method} {_plain(route.path)}": {}
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ()
    }
    app.openapi_schema = None
    document = app.openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            at = f"route > {method.upper()} {_plain(path)}"
            places = re.findall(r"\{(.*?)\}", path)
            for each in operation.get("parameters", ()):
                name = places.index(each["name"]) if each["in"] == "path" else each["name"]
                own = f"{at} > {each['in']} {name}"
                found |= items_of(own, each["schema"], root=document)
                found[own]["required"] = each.get("required", False)
            parts = {"body": operation.get("requestBody", {}), **operation["responses"]}
            for name, part in parts.items():
                for media, content in part.get("content", {}).items():
                    own, schema = f"{at} > {name} {media}", content.get("schema", {})
                    found |= items_of(own, schema, root=document, is_input=name == "body")
    return found


def _fields(models):
    return {
        path: item
        for name, model in models.items()
        for path, item in items_of(name, model.model_json_schema()).items()
    }


def messages():
    models = {f"message > {name}": payload for name, payload in payload_types().items()}
    return _fields({"envelope": CloudEvent, **models}) | {f"topic > {each}": {} for each in Topic}


def records(folds):
    models = {
        f"stored record > {fold.name}/{name}": table._model
        for fold in folds
        for name, table in fold.create()._tables.items()
    }
    return _fields(models | {"stored record > marks": Marks, "backup": Backup})


def _parser_of(*argv):
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.return_value = argparse.Namespace(run_command=lambda _: 0)
        main(argv)
    return parse.call_args.args[0]


def _subcommands(parser):
    actions = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return {name: command for action in actions for name, command in action.choices.items()}


def _arguments(path, parser):
    found, places = {path: {}}, iter(range(100))
    for action in parser._actions:
        item = {"required": action.required}
        if action.choices:
            item["values"] = sorted(map(str, action.choices))
        if action.option_strings:
            item["shape"] = "a switch" if action.nargs == 0 else "an option with a value"
        for name in action.option_strings or [f"argument {next(places) + 1}"]:
            found[f"{path} > {name}"] = item
    for name, command in _subcommands(parser).items():
        found |= _arguments(f"{path} > {name}", command)
    return found


def commands():
    found = {}
    # A command's arguments are added only when it is the one chosen.
    for name in _subcommands(_parser_of()):
        found |= _arguments(f"command > {name}", _subcommands(_parser_of(name))[name])
    return _arguments("command", _parser_of()) | found


def settings():
    found = {"setting": {}, **_fields({"list setting": ListSettings})}
    for module in _modules_with(r"^class \w+\(\w*Config\)"):
        for config in vars(module).values():
            if inspect.isclass(config) and issubclass(config, Config):
                schema = config.model_json_schema()
                for name, field in schema["properties"].items():
                    at = f"setting > SLOTWISE_{name.upper()}"
                    found |= items_of(at, field | {"$defs": schema.get("$defs", {})})
                    found[at]["required"] = name in schema.get("required", ())
    # A few are read straight from the environment.
    pattern = r'(?:environ\.get\(|VARIABLE = )"(SLOTWISE_\w+)"'
    read = {name for text in _sources().values() for name in re.findall(pattern, text)}
    return {f"setting > {name}": {} for name in sorted(read)} | found


def columns(http, released=None):
    """Headings that are understood, and those that are written. `released` names some to try."""
    found = {}
    for kind in _KINDS:
        at = f"imported heading > {kind} > "
        named = [path.removeprefix(at) for path in released or () if path.startswith(at)]
        for heading in named or headings._known(kind):
            for field in headings.match(kind, [heading], TableMapping()):
                found[at + heading] = {"shape": f"the column of {field}"}
    for file in (*(f"exports/{kind}.csv" for kind in _KINDS), "audit.csv"):
        text = http.get(f"/v1/lists/any/{file}").raise_for_status().content.decode("utf-8-sig")
        names = next(csv.reader(text.splitlines()))
        found |= {f"exported column > {file} > {name}": {} for name in names}
    return found


def metrics(http):
    _modules_with(r"^from prometheus_client import")
    # A series with labels has no sample until it is used, so its collector is asked.
    labels = {n: getattr(c, "_labelnames", ()) for n, c in REGISTRY._names_to_collectors.items()}
    found = {}
    for family in text_string_to_metric_families(http.get("/metrics").text):
        if family.name.startswith("slotwise_") and not family.name.endswith("_created"):
            found[f"metric > {family.name}"] = {"shape": f"a {family.type}"}
            names = {*labels.get(family.name, ()), *(n for s in family.samples for n in s.labels)}
            found |= {f"metric > {family.name} > {name}": {} for name in names - {"le"}}
    return found


def helm_values(chart):
    def keys(path, values):
        for name, value in values.items() if isinstance(values, dict) else ():
            yield f"{path} > {name}"
            yield from keys(f"{path} > {name}", value)

    defaults = yaml.safe_load((chart / "values.yaml").read_text())
    schema = json.loads((chart / "values.schema.json").read_text())
    return {path: {} for path in keys("Helm default", defaults)} | items_of("Helm value", schema)


def _signature(path, function):
    found = {path: {}}
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        # An exception, for one, has no signature of its own.
        return found
    for place, each in enumerate(parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found[f"{path} > {each.kind.description}"] = {}
        else:
            item = found[f"{path} > {each.name}"] = {"required": each.default is each.empty}
            if each.kind is not each.KEYWORD_ONLY:
                item["shape"] = f"argument {place + 1}"
    return found


def python_names():
    exported = (f"{m.__name__}:{name}" for m in _modules_with(r"^__all__") for name in m.__all__)
    found = {}
    for name in (*DOCUMENTED, *exported):
        try:
            thing = pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        at = f"Python name > {name.replace(':', '.')}"
        found[at] = {}
        is_ours = getattr(thing, "__module__", "").startswith("slotwise.")
        if is_ours and (inspect.isfunction(thing) or inspect.isclass(thing)):
            found |= _signature(at, thing)
        for member, value in (
            inspect.getmembers(thing) if is_ours and inspect.isclass(thing) else ()
        ):
            if member.startswith("_"):
                continue
            if inspect.isfunction(value) and value.__module__.startswith("slotwise."):
                found |= _signature(f"{at}.{member}", value)
            elif isinstance(value, property):
                found[f"{at}.{member}"] = {}
    return found


def surface(root, http, released=None):
    return {
        **routes(http.app),
        **messages(),
        **records(http.app.state.gateway.backend.folds()),
        **commands(),
        **settings(),
        **columns(http, released),
        **metrics(http),
        **helm_values(root / "helm/slotwise"),
        **python_names(),
    }


if __name__ == "__main__":
    with application() as client:
        json.dump(surface(Path(sys.argv[1]), client), sys.stdout, sort_keys=True)
