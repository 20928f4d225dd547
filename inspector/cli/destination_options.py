"""The options that say where requests go."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from inspector.api.envelope import PLATFORMS
from inspector.cli.output import tell
from inspector.live.send.destination import Destination, check_base_url


def offline_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options `offline` and `replies` to a command."""

    @click.option("--offline", is_flag=True, help="Answer with a simulator of the API: no key, cost or network.")
    @click.option(
        "--replies",
        type=click.Path(exists=True, path_type=Path),
        metavar="FILE",
        help="What the simulator says: a log to play back, or a JSON list of texts, tool calls and errors.",
    )
    @wraps(command)
    def with_offline(offline: bool, replies: Path | None, **rest: Any) -> int:
        if replies and not offline and not rest.get("live_from"):
            other = ", or --live-from to rerun a log" if "live_from" in rest else ""
            raise click.UsageError(f"--replies is for the simulator, so it needs --offline{other}.")
        return command(offline=offline, replies=replies, **rest)

    return with_offline


def destination_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and passes them on as one `destination` argument."""

    @click.option("--base-url", metavar="URL", help="Where to send. Default: as for the SDK.")
    @click.option("--via", type=click.Choice(PLATFORMS), metavar="PLATFORM", help=f"{', '.join(PLATFORMS)}.")
    @offline_options
    @wraps(command)
    def with_destination(
        base_url: str | None, via: str | None, offline: bool, replies: Path | None, **rest: Any
    ) -> int:
        if base_url is not None:
            check_base_url(base_url, "--base-url")
            if offline:
                tell("--offline sends nothing, so --base-url is not used.")
        return command(destination=Destination(base_url=base_url, via=via, offline=offline, replies=replies), **rest)

    return with_destination
