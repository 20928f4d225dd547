"""What an edit does to a prefix that nothing cached."""

import pytest

from inspector.api.request import Request
from inspector.present.report.cache_use import effect_sentence
from inspector.rules.examples import ANSWER, ASK, text, user
from inspector.session.effect import effect_between
from tests.support.helpers import body

IMAGE = {"type": "image", "source": {"type": "url", "url": "https://pass.example/webcam.png"}}


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ([user(text("Open?")), ANSWER, ASK], "keeps the prefix"),
        ([user(text("Open?"), text("And tomorrow?"))], "keeps the prefix"),
        ([user(text("Shut?"))], "changes the prefix at messages.0"),
        ([user(text("Open?")), ANSWER, user(IMAGE)], "changes the prefix (the presence of images changed)"),
    ],
)
def test_what_is_appended_keeps_the_prefix_unless_it_throws_a_switch(messages, said):
    effect = effect_between(Request.of(body(user(text("Open?")))), Request.of(body(*messages)))
    assert effect_sentence(effect) == f"{said}, with no cache to lose"
