#!/usr/bin/env python3
"""Prints the table of docs/kafka.md: what trimtab would copy on a real cluster, and what `--generate` would.

Usage: compare.py TRIMTAB, after setup.sh. Neither proposal is run, so both start from the same cluster.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "target/tools/kafka/bin"
RACKS = {1: "a", 2: "b", 3: "c", 4: "a", 5: "b", 6: "c"}
TOPICS = {"orders": (24, 1000), "clicks": (24, 400), "audit-log": (12, 100)}  # Partitions, and their usual messages.
# `--generate` draws at random, so its figures are medians.
DRAWS = 5

Lists = dict[str, list[int]]


def output(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


class Kafka:
    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self.process, self.folder = process, folder
        for broker, rack in RACKS.items():
            self.address = self.order(f"start {broker} {rack}")

    def order(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip() or sys.exit(f"`{line}` failed")

    def tool(self, name: str, *arguments: str | Path) -> str:
        return output(TOOLS / f"kafka-{name}.sh", "--bootstrap-server", self.address, *arguments)

    def fill(self) -> None:
        """Three replicas in three racks, equally many on each broker, and sizes that vary."""
        dice = random.Random(1)
        for topic, (count, usual) in TOPICS.items():
            lists = [",".join(str((first + step) % len(RACKS) + 1) for step in range(3)) for first in range(count)]
            self.order(f"create {topic} " + " ".join(f"{it}={dice.randint(usual // 4, usual * 2)}" for it in lists))

    def save(self) -> list[Path]:
        tools = {"log-dirs": ["--describe"], "topics": ["--describe"], "broker-api-versions": []}
        for name, arguments in tools.items():
            (self.folder / name).write_text(self.tool(name, *arguments))
        return [self.folder / name for name in tools]

    def generate(self, brokers: list[int]) -> tuple[Lists, Lists]:
        """The current lists, and those proposed."""
        file = self.folder / "topics.json"
        file.write_text(json.dumps({"version": 1, "topics": [{"topic": topic} for topic in TOPICS]}))
        flags = ["--generate", "--broker-list", ",".join(map(str, brokers)), "--topics-to-move-json-file"]
        text = self.tool("reassign-partitions", *flags, file)
        now, proposed = (
            {f"{it['topic']}-{it['partition']}": it["replicas"] for it in json.loads(line)["partitions"]}
            for line in re.findall(r"^\{.*", text, re.MULTILINE)
        )
        return now, proposed


def read_sizes(log_dirs: Path) -> dict[str, int]:
    brokers = json.loads(log_dirs.read_text().splitlines()[-1])["brokers"]
    copies = [copy for broker in brokers for folder in broker["logDirs"] for copy in folder["partitions"]]
    return {copy["partition"]: copy["size"] for copy in sorted(copies, key=lambda copy: copy["size"])}


def plan(trimtab: str, files: list[Path], flags: list[str]) -> Lists:
    cluster = files[0].with_name("cluster.yaml")
    output(trimtab, "import", "kafka", *files, "-o", cluster)
    topics = json.loads(output(trimtab, "plan", cluster, "--format", "json", *flags))["assignment"]
    return {f"{topic}-{number}": list(map(int, it)) for topic in topics for number, it in topics[topic].items()}


def measure(before: Lists, after: Lists, sizes: dict[str, int], brokers: list[int]) -> tuple[float, float, float]:
    """The replicas and the megabytes copied, and the fullest broker's use over the mean."""
    copied = [sizes[key] for key in after for broker in after[key] if broker not in before[key]]
    used: Counter[int] = Counter()
    for key, replicas in after.items():
        used.update(dict.fromkeys(replicas, sizes[key]))
    return len(copied), sum(copied) / 1e6, max(used.values()) * len(brokers) / used.total()


def compare(kafka: Kafka, trimtab: str, title: str, brokers: list[int], flags: list[str]) -> None:
    files = kafka.save()
    sizes, draws = read_sizes(files[0]), [kafka.generate(brokers) for _ in range(DRAWS)]
    ours = measure(draws[0][0], plan(trimtab, files, flags), sizes, brokers)
    theirs = map(statistics.median, zip(*(measure(*draw, sizes, brokers) for draw in draws), strict=True))
    for name, (replicas, megabytes, fullest) in [("trimtab", ours), ("`--generate`", theirs)]:
        share = megabytes * 1e6 / (3 * sum(sizes.values()))
        print(f"| {title} | {name} | {replicas:.0f} | {megabytes:.1f} MB ({share:.0%}) | {fullest:.2f} |", flush=True)


def main(trimtab: str) -> None:
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([TOOLS / "cluster", folder], stdin=pipe, stdout=pipe, text=True) as process,
    ):
        kafka = Kafka(process, Path(folder))
        kafka.fill()
        print("| Change | Planned by | Replicas copied | Bytes copied | Fullest broker ÷ mean |\n" + "|---" * 5 + "|")
        kafka.order("start 7 a")
        compare(kafka, trimtab, "Add one, drain one", [1, 2, 3, 5, 6, 7], ["--drain", "4"])
        kafka.order("start 8 b")
        kafka.order("start 9 c")
        compare(kafka, trimtab, "Add one to each rack", list(range(1, 10)), [])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
