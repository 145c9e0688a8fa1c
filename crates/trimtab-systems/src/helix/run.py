#!/usr/bin/env python3
"""Posts the IdealState records beside it to Helix, stage by stage, and waits for the ExternalView around each.

It stops if a replica fails, a stage takes too long, or an IdealState is not as the plan expects.
Run it again, and it carries on.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

HERE = Path(__file__).resolve().parent


class Helix:
    """The REST API of one cluster. It goes through curl, whose options cover any kind of login."""

    def __init__(self, url: str, curl_options: list[str]) -> None:
        self.url, self.curl_options = url.rstrip("/"), curl_options

    def call(self, resource: str, path: str, *options: str) -> bytes:
        url = f"{self.url}/resources/{quote(resource, safe='')}{path}"
        curl = ["curl", "--silent", "--show-error", "--globoff", "--max-time", "60", "--write-out", "%{http_code}"]
        command = [*curl, *self.curl_options, *options, "--url", url]
        reply = subprocess.run(command, check=False, stdout=subprocess.PIPE).stdout
        body, status = reply[:-3], reply[-3:].decode()
        if not status.startswith("2"):
            sys.exit(f"Helix didn't take a request for {resource!r} (HTTP {status}): {body[:300]!r}")
        return body

    def resource(self, name: str) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads(self.call(name, ""))
        return reply

    def post(self, resource: str, file: str) -> None:
        options = ["--header", "Content-Type: application/json", "--data-binary", f"@{HERE / file}"]
        self.call(resource, "/idealState?command=update", *options)


def load(file: str) -> Any:
    return json.loads((HERE / file).read_bytes())


def entries(records: list[Any]) -> dict[tuple[str, str, str], Any]:
    """Each partition's list or map of states, by resource, field and partition. Empty is the same as absent."""
    found = {}
    for record in records:
        for partition, hosts in (record.get("listFields") or {}).items():
            found[record["id"], "listFields", partition] = hosts or None
        for partition, states in (record.get("mapFields") or {}).items():
            present = {host: state for host, state in states.items() if state != "DROPPED"}
            found[record["id"], "mapFields", partition] = present or None
    return found


def ideal_states(helix: Helix, like: list[Any]) -> dict[tuple[str, str, str], Any]:
    """Today's entries for these records' resources, which must still be placed by the field that they write."""
    ideals = [helix.resource(record["id"])["idealState"] for record in like]
    for record, ideal in zip(like, ideals):
        planned = "SEMI_AUTO" if record.get("listFields") else "CUSTOMIZED"
        mode = ideal["simpleFields"].get("REBALANCE_MODE", planned)
        if mode != planned:
            sys.exit(f"{record['id']!r} is {mode}, not {planned}. Import and plan again.")
    return entries(ideals)


def misfits(live: dict[Any, Any], before: dict[Any, Any], after: dict[Any, Any]) -> list[str]:
    """The partitions that are neither as a stage finds them nor as it leaves them."""
    return [key[2] for key, value in before.items() if live.get(key) not in (value, after.get(key, value))]


def first_stage(live: dict[Any, Any], expected: dict[Any, Any], stages: list[list[Any]]) -> int:
    """The earliest that may be unfinished. It is posted and awaited again, so that no wait is ever skipped."""
    expected, nearest = dict(expected), []
    for number, records in enumerate(stages):
        after = entries(records)
        nearest.append(misfits(live, expected, after))
        if not nearest[-1]:
            return number
        expected.update(after)
    sys.exit(f"The IdealState is not as the plan expects for {min(nearest, key=len)[:8]}. Import and plan again.")


def unready(helix: Helix, resource: str, awaited: dict[str, dict[str, list[str]]]) -> list[str]:
    view = (helix.resource(resource).get("externalView") or {}).get("mapFields")
    if view is None:
        return [f"{resource!r} has no ExternalView"]
    found = []
    for partition, hosts in awaited.items():
        for host, wanted in hosts.items():
            state = view.get(partition, {}).get(host, "DROPPED")
            if state == "ERROR" and wanted != ["DROPPED"]:
                sys.exit(f"{partition!r} on {host!r} is in ERROR. Reset it, and run this again to carry on.")
            if state not in wanted:
                found.append(f"{partition!r} on {host!r} is {state}, not {' or '.join(wanted)}")
    return found


def wait(helix: Helix, awaited: dict[str, Any], title: str, deadline: float, poll: float) -> None:
    while left := [line for name, states in awaited.items() if states for line in unready(helix, name, states)]:
        if time.monotonic() >= deadline:
            sys.exit("\n".join([*left[:8], f"{title} timed out. Run this again to carry on."]))
        time.sleep(poll)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Options after -- go to curl.")
    parser.add_argument("url", help="as in http://localhost:8100/admin/v2/clusters/NAME")
    parser.add_argument("--poll", type=float, default=2, metavar="SECONDS", help="the time between looks (2)")
    parser.add_argument("--timeout", type=float, default=3600, metavar="SECONDS", help="for each stage (3600)")
    parser.add_argument("--dry-run", action="store_true", help="check the cluster, and say what is left to post")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    helix, order = Helix(arguments.url, sys.argv[split + 1 :]), load("order.json")

    stages = [[load(item["post"]) for item in items] for items in order["stages"].values()]
    expected = entries(order["before"])
    first = first_stage(ideal_states(helix, order["before"]), expected, stages)
    for number, ((title, items), records) in enumerate(zip(order["stages"].items(), stages)):
        after = entries(records)
        before = {key: expected[key] for key in after}
        expected.update(after)
        if number < first:
            continue
        print(f"{title}: {', '.join(item['post'] for item in items)}", flush=True)
        if arguments.dry_run:
            continue
        deadline = time.monotonic() + arguments.timeout
        by_resource = {record["id"]: item for item, record in zip(items, records)}
        wait(helix, {name: item["needs"] for name, item in by_resource.items()}, title, deadline, arguments.poll)
        if changed := misfits(ideal_states(helix, records), before, after):
            sys.exit(f"Someone else has changed {changed[:8]}. Import and plan again.")
        for name, item in by_resource.items():
            helix.post(name, item["post"])
        wait(helix, {name: item["await"] for name, item in by_resource.items()}, title, deadline, arguments.poll)
    if not arguments.dry_run:
        print("Every stage is done.")
        if order["falls_short"]:
            sys.exit("The goal is not reached, as the export said: some replicas are not where they should be.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(f"Stopped: {error}")
