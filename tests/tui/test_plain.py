"""The plain widgets."""

from textual.app import App

from inspector.tui.widgets.plain import Prose


class WithProse(App):
    CSS = "Prose { height: auto; }"

    def compose(self):
        yield Prose((("one", ""),))


async def test_a_paragraph_grows_even_while_an_earlier_layout_is_pending():
    app = WithProse()
    async with app.run_test() as pilot:
        prose = app.query_one(Prose)
        prose.refresh(layout=True)
        app.screen._clear_arrangement_cache()
        app.screen._refresh_layout()
        prose.show((("one\ntwo\nthree", ""),))
        await pilot.pause()
        await pilot.pause()
        assert prose.size.height == 3
