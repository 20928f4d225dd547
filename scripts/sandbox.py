"""An environment for tests and benchmarks that has nothing of the user's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

NOWHERE = "http://127.0.0.1:9"  # nothing listens there

_CLOUDS = ("AWS_", "AZURE_", "BEDROCK_", "CLOUD_ML_", "CLOUDSDK_", "GOOGLE_", "VERTEX")
_INHERITED = ("ANTHROPIC_", "CLAUDE_", *_CLOUDS, "XDG_", "NO_COLOR", "TEXTUAL", "VISUAL")


def _is_the_users(variable: str) -> bool:
    return variable.startswith(_INHERITED) or variable.lower().endswith("_proxy")


@contextmanager
def sandbox(home: Path, url: str = NOWHERE) -> Iterator[None]:
    """An environment with none of the user's files or credentials, in which calls can only go to `url`."""
    kept = {name: value for name, value in os.environ.items() if not _is_the_users(name)}
    own = {"HOME": str(home), "EDITOR": "true", "ANTHROPIC_API_KEY": "dummy-key", "ANTHROPIC_BASE_URL": url}
    with patch.dict(os.environ, kept | own, clear=True):
        yield


@contextmanager
def scratch_folder(url: str = NOWHERE) -> Iterator[Path]:
    """A temporary folder, which is the home of a sandbox while it lasts."""
    with TemporaryDirectory() as folder, sandbox(Path(folder), url):
        yield Path(folder)
