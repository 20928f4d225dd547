"""Times keys in a pseudo-terminal, from the key to the end of the output: `python -m scripts.bench_keys`."""

import sys
from pathlib import Path
from statistics import median

from scripts import shapes
from scripts.sandbox import scratch_folder
from scripts.synthetic import as_lines, tool_loop
from scripts.terminal import terminal

_PRESSES = 11
_MESSAGES_A_TURN = 3  # a call, its result and a reminder
_TYPING_GAP = 0.15  # seconds of silence before the next letter
_REPEATED_KEYS = {"cursor move": "k", "turn step": "[", "request step": ","}


def _latencies(folder: Path, messages: int) -> dict[str, float]:
    """The median wait for each key, in seconds."""
    count = _PRESSES + 1
    traffic = tool_loop(count, 100, history=messages // _MESSAGES_A_TURN)
    log = shapes.write(folder / f"history-{messages}.jsonl", as_lines(traffic))
    latencies = {}
    with terminal(sys.executable, "-m", "inspector", log) as screen:
        screen.see(f"{count} of {count}")
        screen.settle(1)
        for name, key in _REPEATED_KEYS.items():
            presses = [screen.press(key) for _ in range(_PRESSES)]
            latencies[name] = median(end for _, end in presses)
        screen.press("\x1b[F")  # End
        screen.press("e", quiet=1)
        presses = [screen.press("a", _TYPING_GAP) for _ in range(_PRESSES)]
    latencies["keystroke, to its echo"] = median(echo for echo, _ in presses)
    latencies["keystroke, to the updated view"] = median(end for _, end in presses)
    return latencies


def main() -> None:
    with scratch_folder() as folder:
        short = _latencies(folder, 200)
        long = _latencies(folder, 20_000)
    for name, seconds in long.items():
        print(f"{name:<32}{1000 * seconds:>4.0f} ms at 20,000 messages, {seconds / short[name]:.1f}x the time at 200")


if __name__ == "__main__":
    main()
