from inspector.present.spans import text_of
from inspector.present.table import Column, Table

HUTS = [("Alder hut", 12), ("Birch", 123456), ("Col", 7)]
NAME = Column(title="hut", width=5, cell=lambda hut: ((hut[0], ""),), sort_key=lambda hut: hut[0], gap=0, stretch=1)
BEDS = Column(
    title="beds",
    width=5,
    cell=lambda hut: ((str(hut[1]), ""),),
    sort_key=lambda hut: hut[1],
    descends=True,
    is_figure=True,
)
NOTE = Column(title="note", width=4, cell=lambda hut: (("open", ""),), needs=20)


def lines(table):
    return [text_of(line) for line in (table.heading(with_arrow=True), *map(table.line, table.in_order(HUTS)))]


def test_a_narrow_table_cuts_text_and_leaves_columns_out_but_cuts_no_figure():
    table = Table([NAME, BEDS, NOTE], sorted_by=BEDS, room=11)
    assert lines(table) == ["hut   beds↓", "Birch 123456", "Alde…    12", "Col       7"]


def test_spare_room_goes_to_the_columns_that_stretch():
    table = Table([NAME, BEDS, NOTE], sorted_by=NAME, room=21)
    assert lines(table)[:2] == ["hut↑        beds note", "Alder hut     12 open"]
    assert [table.column_at(position) for position in (9, 12, 20, 30)] == [NAME, BEDS, NOTE, None]


def test_sorting_passes_over_a_column_without_an_order_and_reverses_on_asking_again():
    table = Table([NAME, BEDS, NOTE], sorted_by=BEDS)
    table.sort_by_next(1)
    assert [name for name, _ in table.in_order(HUTS)] == ["Alder hut", "Birch", "Col"]
    table.sort_by(NAME)
    table.sort_by(NOTE)
    assert [name for name, _ in table.in_order(HUTS)] == ["Col", "Birch", "Alder hut"]
