"""`inspector story`."""

import click

from inspector.base.errors import InputError
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FINE, say, say_json, say_spans, terminal_width
from inspector.logs.log import Log
from inspector.session.conditions import SYNTAX, Condition
from inspector.session.published import telling_of
from inspector.session.session import Session
from inspector.session.story import Scene, Story

_CONDITIONS = "\b\nConditions, which ' & ' joins:\n" + "\n".join(f"  {form:<13}{when}" for form, when in SYNTAX.items())


def _parsed(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[Condition]:
    try:
        return list(map(Condition.parse, texts))
    except InputError as error:
        raise click.BadParameter(str(error)) from None


@click.command("story", epilog=_CONDITIONS)
@files_argument
@click.option(
    "--where", multiple=True, metavar="CONDITION", callback=_parsed, help="Only such requests; repeat it to narrow."
)
@json_option
@input_options
def command(files: tuple[str, ...], where: list[Condition], as_json: bool, inputs: Inputs) -> int:
    """Tell what the agent did: prompts, calls, results and replies."""

    def show(log: Log, session: Session) -> int:
        try:
            list(session.read(log))
        finally:  # what came before an unreadable part is still worth having
            scenes = [scene for scene in Story(session.reports) if all(each.holds(scene) for each in where)]
            if as_json:
                for scene in scenes:
                    say_json(log.name, scene.number, telling_of(scene))
            elif session.reports:
                _tell(log, session, scenes)
        return FINE

    return inputs.each(files, show, verdicts_only=as_json, with_cache=bool(where) or not as_json)


def _tell(log: Log, session: Session, scenes: list[Scene]) -> None:
    from inspector.present.report.story_lines import StoryLayout, story_headline  # slow to import; JSON needs neither

    for line in StoryLayout(session.labels, session.reports, terminal_width()).lines(scenes):
        say_spans(line, wrap=False)
    if scenes:
        say()
    say(f"{log.name}: {story_headline(scenes, len(session.reports))}")
