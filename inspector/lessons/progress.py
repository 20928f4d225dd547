"""Which lessons the learner has finished, and where they stopped, kept from one run to the next."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.base.errors import InputError
from inspector.editing.storage import PRIVATE, data_folder, data_path, write_atomically
from inspector.lessons.courses import Course, is_built_in
from inspector.lessons.lesson import Lesson

_FILE = "progress.json"


class LearnerProgress(Struct, frozen=True):
    finished: frozenset[str] = frozenset()
    stages: dict[str, int] = {}  # where each lesson that is under way was left, the latest last

    def is_finished(self, lesson: Lesson) -> bool:
        return _key(lesson) in self.finished

    def stage_of(self, lesson: Lesson) -> int:
        """The lesson may have been shortened since."""
        stage = self.stages.get(_key(lesson), 0)
        if 0 <= stage < len(lesson.stages):
            return stage
        return 0

    def next_in(self, course: Course) -> int:
        """The index of the lesson that was last left half-way, or else of the first unfinished one."""
        keys = [_key(lesson) for lesson in course.lessons]
        under_way = [key for key in reversed(self.stages) if key in keys]
        unfinished = [key for key in keys if key not in self.finished]
        candidates = under_way or unfinished or keys
        return keys.index(candidates[0])


def _key(lesson: Lesson) -> str:
    """A built-in lesson is the same wherever the inspector is installed."""
    if is_built_in(lesson):
        return Path(lesson.file).name
    return os.path.abspath(lesson.file)


def load_progress() -> LearnerProgress:
    """It is a convenience, so a file that cannot be read only means a fresh start."""
    try:
        return msgspec.json.decode(data_path(_FILE).read_bytes(), type=LearnerProgress)
    except (OSError, msgspec.DecodeError):
        return LearnerProgress()


def note_stage(lesson: Lesson, stage: int) -> None:
    """A finished lesson opens at its start, so its stage is not noted."""
    progress = load_progress()
    if not progress.is_finished(lesson):
        _store(replace(progress, stages=_other_stages(progress, lesson) | {_key(lesson): stage}))


def note_finished(lesson: Lesson) -> None:
    progress = load_progress()
    if not progress.is_finished(lesson):
        _store(LearnerProgress(finished=progress.finished | {_key(lesson)}, stages=_other_stages(progress, lesson)))


def _other_stages(progress: LearnerProgress, lesson: Lesson) -> dict[str, int]:
    return {key: stage for key, stage in progress.stages.items() if key != _key(lesson)}


def _store(progress: LearnerProgress) -> None:
    with suppress(InputError):
        write_atomically(data_folder() / _FILE, msgspec.json.encode(progress), PRIVATE)
