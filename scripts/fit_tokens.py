"""Fits the token estimator to logs that have real usage, and reports its error on each log when fitted on the others.

python -m scripts.fit_tokens [--write] LOG...
"""

from typing import NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from inspector.api import tokens
from inspector.api.exchange import Exchange
from inspector.api.tokens import EXACT, UNKNOWN, Traits
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt

Vector = NDArray[np.float64]

_ROUNDS = 25
_TYPICAL_ERROR = 0.02  # larger errors count linearly, so that a few odd prompts do not steer the fit
_PULL = 0.002  # towards the old tokenizer's weights, scaled: the new one has far less data
_DENSER = 1.3


class Sample(NamedTuple):
    source: str
    tokenizer: str
    traits: Traits
    size: int


def traits_of(prompt: Prompt) -> Traits:
    """The same traits that the prompt weighs block by block."""
    traits = prompt.hidden_traits()
    for place in prompt.declared.section.places:
        tokens.count_tool(traits, place.block.fields, prompt.tokenizer, prompt.request.catalog)
    for place in prompt.system.places:
        tokens.count_block(traits, place.block.fields, prompt.tokenizer)
    for message, step in zip(prompt.request.messages, prompt.steps, strict=False):
        traits["turn"] += message.role != step.speaker and not message.is_directive
        for block in message.blocks:
            tokens.count_block(traits, block.fields, prompt.tokenizer)
    return traits


def sample_of(source: str, exchange: Exchange) -> Sample | None:
    """None unless everything that costs tokens is in the request itself."""
    request, size, prompt = exchange.request, exchange.prompt_tokens, Prompt(exchange.request)
    altered = {"clear-at", "tool-change", "mcp", "context-editing", "threshold-compaction", "compaction"}
    hidden = altered & prompt.features.keys() or prompt.step.tools.totals.deferred or request.continues_thread
    if not size or not request.model or hidden or exchange.approximate or (traits := traits_of(prompt))[UNKNOWN]:
        return None
    return Sample(source, prompt.tokenizer, traits, size)


def fit(samples: list[Sample], names: list[str], prior: Vector, pull: float) -> Vector:
    """Non-negative weights that minimise the relative error, by reweighted coordinate descent."""
    counts = np.array([[x.traits[name] / x.size for name in names] for x in samples]).reshape(-1, len(names))
    wanted = np.array([1 - x.traits[EXACT] / x.size for x in samples])
    weights, stiffness = prior.copy(), pull / (prior + 0.05) ** 2 + 1e-9
    for _ in range(_ROUNDS):
        trust = 1 / np.maximum(np.abs(counts @ weights - wanted) / _TYPICAL_ERROR, 1)
        gram = counts.T @ (counts * trust[:, None]) + np.diag(stiffness)
        target = counts.T @ (wanted * trust) + stiffness * prior
        for n in list(range(len(names))) * 60:
            weights[n] = max(0, weights[n] + (target[n] - gram[n] @ weights) / gram[n, n])
    return weights


def fit_both(samples: list[Sample], names: list[str]) -> dict[str, Vector]:
    old = fit([x for x in samples if x.tokenizer == "old"], names, np.zeros(len(names)), 0)
    return {"old": old, "new": fit([x for x in samples if x.tokenizer == "new"], names, old * _DENSER, _PULL)}


def error_of(sample: Sample, names: list[str], weights: dict[str, Vector]) -> float:
    estimate = np.array([sample.traits[name] for name in names]) @ weights[sample.tokenizer] + sample.traits[EXACT]
    return float(abs(estimate / sample.size - 1))


@click.command(help=__doc__)
@click.option("--write", is_flag=True, help="Replace tokens.toml with the fit on all the logs.")
@click.argument("logs", nargs=-1, required=True)
def main(logs: tuple[str, ...], write: bool) -> None:
    distinct = {x.request.to_bytes(): sample for log in logs for x in Log(log).read() if (sample := sample_of(log, x))}
    samples = list(distinct.values())
    names = sorted({name for sample in samples for name in sample.traits} - {EXACT, UNKNOWN})
    held_out: list[tuple[Sample, float]] = []
    for log in logs if len(logs) > 1 else ():
        weights = fit_both([x for x in samples if x.source != log], names)
        held_out += [(x, error_of(x, names, weights)) for x in samples if x.source == log]
    for tokenizer, least in (("", 0), ("old", 0), ("new", 0), ("old", 2000), ("new", 2000)):
        if errors := [error for x, error in held_out if tokenizer in x.tokenizer and x.size >= least]:
            median, p90 = np.percentile(errors, [50, 90])
            label = f"{tokenizer or 'both'}{f', {least:,}+ tokens' * bool(least)}"
            print(f"{label:<20}{len(errors):>6,} requests   median {median:.1%}   p90 {p90:.1%}")
    if write:
        lines = ["# Tokens per trait that tokens.py counts. Written by scripts/fit_tokens.py."]
        for tokenizer, fitted in fit_both(samples, names).items():
            lines += ["", f"[{tokenizer}]", *(f"{name} = {x:.4f}" for name, x in zip(names, fitted, strict=True))]
        tokens.WEIGHTS_FILE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
