"""Create, list or revoke the access tokens of a running gateway."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

from rich.console import Console
from rich.table import Table
from rich.text import Text

from slotwise.domain.errors import InputError
from slotwise.hosting import reaching
from slotwise.messages.access import Role
from slotwise.runtime.ports import Unavailable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    server = argparse.ArgumentParser(add_help=False)
    server.add_argument(
        "--url",
        default=os.environ.get("SLOTWISE_PUBLIC_URL") or "http://127.0.0.1:8000",
        help="the gateway (default: SLOTWISE_PUBLIC_URL, or else http://127.0.0.1:8000)",
    )
    server.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="take the admin token from this data folder, not from SLOTWISE_ADMIN_TOKEN",
    )
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    create = actions.add_parser("create", parents=[server], help="make a token, and print it")
    create.add_argument("name", help="who or what will use it")
    create.add_argument("--role", choices=get_args(Role), required=True)
    scope = create.add_mutually_exclusive_group(required=True)
    scope.add_argument("--list", action="append", dest="lists", metavar="LIST", help="repeatable")
    scope.add_argument("--all-lists", action="store_true")
    create.add_argument("--days", type=int, help="until it expires (default: never)")
    actions.add_parser("list", parents=[server], help="show the tokens that are not revoked")
    revoke = actions.add_parser("revoke", parents=[server], help="end a token and its sessions")
    revoke.add_argument("token_id", metavar="ID")


def run(args: argparse.Namespace) -> int:
    if args.action == "create":
        wanted = {"name": args.name, "role": args.role, "lists": args.lists}
        made = _ask(args, "POST", body=wanted | {"expires_days": args.days})
        print(f"Token {made['token_id']} is shown only this once:", file=sys.stderr)
        print(made["token"])
    elif args.action == "revoke":
        _ask(args, "DELETE", f"/{quote(args.token_id, safe='')}")
        print(f"Token {args.token_id} is revoked.", file=sys.stderr)
    else:
        table = Table("Id", "Name", "Role", "Lists", "Expires", box=None, pad_edge=False)
        table.columns[0].no_wrap = True
        for token in _ask(args, "GET")["tokens"]:
            lists, expires = token["lists"] or ["(all)"], (token["expires_at"] or "never")[:10]
            expires += " (expired)" if token.get("expired") else ""
            cells = token["token_id"], token["name"], token["role"], " ".join(lists), expires
            table.add_row(*map(Text, cells))
        Console().print(table)
    return 0


def _ask(args: argparse.Namespace, method: str, path: str = "", body: object = None) -> Any:
    token = reaching.admin_token(args.data, hint=", or name the server's data folder with --data")
    sent = json.dumps(body).encode() if body else None
    try:
        answer = reaching.ask_gateway(method, args.url, f"/v1/tokens{path}", token, sent)
    except Unavailable as error:
        # Scripts rely on this command exiting with 2 for an outage, where the others exit with 1.
        raise InputError(str(error)) from None
    try:
        return None if method == "DELETE" else json.loads(answer)
    except ValueError:
        raise InputError(f"what answers at {args.url} is not a Slotwise gateway") from None
