"""The actions of the keys, with one controller for each subject. None of them imports another."""

from inspector.tui.controller import Controller
from inspector.tui.controllers.debug_controller import DebugController
from inspector.tui.controllers.edit_controller import EditController
from inspector.tui.controllers.experiment_controller import ExperimentController
from inspector.tui.controllers.export_controller import ExportController
from inspector.tui.controllers.files_controller import FilesController
from inspector.tui.controllers.fix_controller import FixController
from inspector.tui.controllers.lesson_controller import LessonController
from inspector.tui.controllers.navigation_controller import NavigationController
from inspector.tui.controllers.panel_controller import PanelController
from inspector.tui.controllers.search_controller import SearchController
from inspector.tui.controllers.send_controller import SendController
from inspector.tui.controllers.view_controller import ViewController

# Those with a panel stand beneath the request, in this order.
CONTROLLERS: tuple[type[Controller], ...] = (
    NavigationController,
    SearchController,
    ViewController,
    PanelController,
    EditController,
    SendController,
    ExperimentController,
    FilesController,
    ExportController,
    FixController,
    DebugController,
    LessonController,
)
