"""hebbflow rules"""

from __future__ import annotations

import hebbflow as hf
from hebbflow.cli.options import Json
from hebbflow.cli.output import print_json
from hebbflow.results import Table


def command(json: Json = False) -> None:
    """List the catalogue of rules."""
    rows = [(rule.name, rule.learns, rule.title) for rule in map(hf.rule, hf.catalogue())]
    header = ("name", "learns", "title")
    if json:
        print_json({"rules": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        print(Table(header, rows).text())
