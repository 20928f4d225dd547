"""The main screen's controllers. Those with a panel stand beneath the request, in this order."""

from inspector.tui.controller import Controller
from inspector.tui.controllers.accounting import Accounting
from inspector.tui.controllers.adding import Adding
from inspector.tui.controllers.advising import Advising
from inspector.tui.controllers.changing import Changing
from inspector.tui.controllers.chatting import Chatting
from inspector.tui.controllers.comparing import Comparing
from inspector.tui.controllers.delegating import Delegating
from inspector.tui.controllers.exporting import Exporting
from inspector.tui.controllers.fixing import Fixing
from inspector.tui.controllers.following import Following
from inspector.tui.controllers.moving import Moving
from inspector.tui.controllers.opening import Opening
from inspector.tui.controllers.problems import ProblemList
from inspector.tui.controllers.recovering import Recovering
from inspector.tui.controllers.requests import Requests
from inspector.tui.controllers.saving import Saving
from inspector.tui.controllers.searching import Searching
from inspector.tui.controllers.sending import Sending
from inspector.tui.controllers.teaching import Teaching
from inspector.tui.controllers.typing import Typing
from inspector.tui.controllers.viewing import Viewing

CONTROLLERS: tuple[type[Controller], ...] = (
    Moving,
    Requests,
    Searching,
    Viewing,
    Accounting,
    Delegating,
    Comparing,
    Advising,
    Following,
    Changing,
    Adding,
    Sending,
    Chatting,
    Opening,
    Recovering,
    Saving,
    Exporting,
    ProblemList,
    Fixing,
    Typing,
    Teaching,
)
