"""Runs the commands in the manual's `console` blocks. As a script, it rewrites the output shown beneath them."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted(ROOT.glob("docs/*.md"))]

_CONSOLE_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.DOTALL | re.MULTILINE)
_PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run(command: str, folder: Path, program: str = "") -> subprocess.CompletedProcess[str]:
    """In a folder that looks like a checkout, with no credentials and nowhere to send to."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "TZ": "UTC",
        "ANTHROPIC_API_KEY": "dummy-key",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
    }
    package = folder / "inspector"
    if not package.exists():
        package.symlink_to(ROOT / "inspector")
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        input=program,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def refreshed(page: str) -> str:
    """The page with what its commands print now. They share a folder, so one can read what another wrote."""
    with TemporaryDirectory() as folder:

        def rerun(block: re.Match[str]) -> str:
            commands = [line for line in block[0].splitlines() if line.startswith("$ ")]
            return "".join(f"{line}\n{run(line[2:], Path(folder)).stdout}" for line in commands)

        return _CONSOLE_BLOCK.sub(rerun, page)


def programs(page: str) -> list[str]:
    return _PYTHON_BLOCK.findall(page)


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]) if sys.argv[1:] else PAGES:
        file.write_text(refreshed(file.read_text(encoding="utf-8")), encoding="utf-8")
