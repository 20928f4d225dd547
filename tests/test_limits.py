import gzip
import resource
import subprocess
import sys

import pytest

from inspector.logs.source import MAX_BYTES
from tests.helpers import INSPECTOR, write

ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def sparse(start):
    with write(start).open("r+b") as file:
        file.truncate(3 * 2**30)


BOMBS = {
    "gzip": (lambda: write(gzip.compress(b" " * 2**24) * 400), "unpacks to over"),
    "aliases": (lambda: write(f"a0: &a0 snow\n{ALIASES}interactions: *a12\n"), "aliases repeat"),
    "one line": (lambda: sparse('{"messages": ["'), f"larger than {MAX_BYTES // 2**20} MB"),
    "nested JSON": (lambda: write('{"messages": ' + "[" * 10**6 + "]" * 10**6 + "}"), "nested"),
    "nested YAML": (lambda: write("interactions: " + "[" * 10**5), "nest"),
    "nested Python": (lambda: write("client.messages.create(messages=" + "[" * 10**5 + "]" * 10**5 + ")"), "nested"),
}


def capped():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


@pytest.mark.parametrize("name", BOMBS)
def test_past_a_limit_the_refusal_is_clear_within_2_gb(name):
    make, message = BOMBS[name]
    make()
    ran = subprocess.run([*INSPECTOR, "check", "request.json"], capture_output=True, text=True, preexec_fn=capped)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert message in ran.stderr
