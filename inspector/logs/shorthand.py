"""The former name of `RepeatSkipper`, until its last user has moved."""

from inspector.logs.repeats import RepeatSkipper

Shorthand = RepeatSkipper
