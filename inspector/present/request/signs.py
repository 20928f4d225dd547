"""What the signs on the screen mean, for the help and the manual."""

SIGNS = (
    ("╳", "in the array, but it does not reach the model"),
    ("▶", "changes the tools or the effort from here on"),
    ("✖ ▲ ●", "an error, which the API rejects; a warning or a miss; a note"),
    ("◆", "a cache breakpoint, with the size of its prefix"),
    ("┃ ┇ │", "read from the cache; written to it; neither"),
    ("░", "the inspector's remark, which the model does not see"),
    ("⟨ ⟩", "text that a harness injected, by its source"),
    ("▸ ▾", "a row with more to show; an open row"),
    ("*", "changed since it was loaded or last sent"),
    ("~ + ?", "an estimate; it leaves out parts of unknown size; unknown"),
    ("» ≡ #", "on the timeline: a user's prompt; a compaction; token counts"),
    ("○", "on the timeline: simulated, and never sent"),
)
