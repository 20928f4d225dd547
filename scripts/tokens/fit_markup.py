"""Fits the size of the API's markup to LOGS that have real usage, and reports the error on each log left out.

Run it after `fit_text --write`, since it fits what the estimate of the text leaves over.
"""

import json
from statistics import median, quantiles
from typing import NamedTuple, TypeAlias, get_args

import click
import numpy as np
from numpy.typing import NDArray

from inspector.api.exchange import Exchange
from inspector.api.text_tokens import Tokenizer
from inspector.api.tokens import MARKUP_FILE, Markup, Tally, tokenizer_of
from inspector.base.values import as_text, dig
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt

Vector: TypeAlias = NDArray[np.float64]

_KINDS: tuple[Markup, ...] = get_args(Markup)
# With these, the server adds or removes content that the request does not show.
_ALTERING_FEATURES = {"clear-at", "tool-change", "mcp", "context-editing", "threshold-compaction", "compaction"}

_ROUNDS = 25
_SWEEPS = 60
_TYPICAL_ERROR = 0.01  # larger errors count linearly, so that a few odd prompts do not steer the fit
_NEW_TO_OLD = 1.3  # Anthropic's figure for how many more tokens the new tokenizer makes
_PULL = 0.0005  # of the new tokenizer's sizes towards the old one's, scaled: it has far fewer recordings
_LONG_PROMPT = 2_000


class RecordedPrompt(NamedTuple):
    log: str
    tally: Tally
    tokens: int

    @property
    def markup(self) -> Vector:
        return np.array([self.tally.markup[kind] for kind in _KINDS])

    def error(self, sizes: dict[Tokenizer, Vector]) -> float:
        estimate = self.tally.tokens + self.markup @ sizes[self.tally.tokenizer]
        return float(abs(estimate / self.tokens - 1))


def tally_of(prompt: Prompt) -> Tally:
    """All that the prompt adds up block by block."""
    request = prompt.request
    tally = Tally(tokenizer_of(request))
    tally.markup["request"] += 1
    tools = prompt.declared.section.places
    if tools:
        tally.add_tool_preamble(request)
    tally.add_system_additions(request, has_tools=bool(tools), cited="citations" in prompt.features)
    for place in tools:
        tally.add_tool(place.block.fields, request.catalog)
    for place in prompt.system.places:
        tally.add_block(place.block.fields)
    speaker = ""
    for message in request.messages:
        if message.role != speaker and not message.is_directive:
            tally.markup["turn"] += 1
            speaker = message.role
        for block in message.blocks:
            tally.add_block(block.fields)
    return tally


def recorded_prompt(log: str, exchange: Exchange) -> RecordedPrompt | None:
    """None unless the usage is that of this prompt, and everything that costs tokens is in the request itself."""
    request = exchange.request
    if not exchange.prompt_tokens or not request.model or exchange.approximate or request.continues_thread:
        return None
    if any(as_text(dig(block, "type")) == "server_tool_use" for block in exchange.content):
        return None
    prompt = Prompt(request)
    if _ALTERING_FEATURES & prompt.features.keys() or prompt.step.tools.totals.deferred:
        return None
    tally = tally_of(prompt)
    if tally.unknown_parts:
        return None
    return RecordedPrompt(log=log, tally=tally, tokens=exchange.prompt_tokens)


def fit(prompts: list[RecordedPrompt], prior: Vector, pull: float) -> Vector:
    """Sizes of zero or more that minimise the relative error, by reweighted coordinate descent."""
    counts = np.array([prompt.markup / prompt.tokens for prompt in prompts]).reshape(-1, len(_KINDS))
    wanted = np.array([1 - prompt.tally.tokens / prompt.tokens for prompt in prompts])
    stiffness = pull / (prior + 1) ** 2 + 1e-12
    sizes = prior.copy()
    for _ in range(_ROUNDS):
        errors = np.abs(counts @ sizes - wanted)
        trust = 1 / np.maximum(errors / _TYPICAL_ERROR, 1)
        gram = counts.T @ (counts * trust[:, None]) + np.diag(stiffness)
        target = counts.T @ (wanted * trust) + stiffness * prior
        for _ in range(_SWEEPS):
            for index in range(len(_KINDS)):
                step = (target[index] - gram[index] @ sizes) / gram[index, index]
                sizes[index] = max(0, sizes[index] + step)
    return sizes


def fit_both(prompts: list[RecordedPrompt]) -> dict[Tokenizer, Vector]:
    old_prompts = [prompt for prompt in prompts if prompt.tally.tokenizer == "old"]
    new_prompts = [prompt for prompt in prompts if prompt.tally.tokenizer == "new"]
    old_sizes = fit(old_prompts, prior=np.zeros(len(_KINDS)), pull=0)
    new_sizes = fit(new_prompts, prior=old_sizes * _NEW_TO_OLD, pull=_PULL)
    return {"old": old_sizes, "new": new_sizes}


def report_held_out(prompts: list[RecordedPrompt]) -> None:
    groups: dict[str, list[float]] = {}
    for log in {prompt.log for prompt in prompts}:
        sizes = fit_both([prompt for prompt in prompts if prompt.log != log])
        for prompt in prompts:
            if prompt.log == log:
                names = ["all", f"{prompt.tally.tokenizer} tokenizer"]
                if prompt.tokens >= _LONG_PROMPT:
                    names.append(f"{_LONG_PROMPT:,} tokens or more")
                for name in names:
                    groups.setdefault(name, []).append(prompt.error(sizes))
    for name, errors in sorted(groups.items()):
        p90 = quantiles([0, *errors], n=10)[-1]
        click.echo(f"{name:<24}{len(errors):>6,} requests   median {median(errors):.1%}   p90 {p90:.1%}")


@click.command(help=__doc__)
@click.argument("logs", nargs=-1, required=True)
@click.option("--write", is_flag=True, help="Replace the stored sizes with a fit on all the logs.")
def main(logs: tuple[str, ...], write: bool) -> None:
    distinct = {}
    for log in logs:
        for exchange in Log(log).read():
            if prompt := recorded_prompt(log, exchange):
                distinct[exchange.request.to_bytes()] = prompt
    prompts = list(distinct.values())
    if not write:
        report_held_out(prompts)
        return
    stored = {}
    for tokenizer, sizes in fit_both(prompts).items():
        stored[tokenizer] = dict(zip(_KINDS, sizes.round(2).tolist(), strict=True))
    MARKUP_FILE.write_text(json.dumps(stored, indent=2) + "\n")


if __name__ == "__main__":
    main()
