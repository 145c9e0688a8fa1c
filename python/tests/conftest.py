import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
COMMAND = Path(sys.executable).with_name("trimtab")


def command(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], check=False, capture_output=True, text=True)


def assert_same(answer, *arguments):
    printed = command(*arguments, "--format", "json")
    assert printed.returncode == (0 if answer.ok else 1), printed.stderr
    assert answer.to_json() == printed.stdout
    assert answer.to_dict() == json.loads(printed.stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
