"""The app with the debugger in it."""

from inspector.live.debug.debug_run import DebugRun
from inspector.tui.app import Inspector
from inspector.tui.debugging.controller import Debugging
from inspector.tui.options import Options


def debugger_app(run: DebugRun, options: Options) -> Inspector:
    app = Inspector([], options, start="nothing")
    app.main.controllers[Debugging.NAME] = Debugging(app.main, run)
    return app
