from inspector.base.shortening import cut_and_counted, shortened

ROUTE = {"name": "northern", "stops": ["Alder", "Birch", {"hut": ["Col"]}], "km": 12}


def test_strings_are_cut_and_keys_are_not():
    assert shortened(ROUTE, lambda text: text[:2]) == {"name": "no", "stops": ["Al", "Bi", {"hut": ["Co"]}], "km": 12}


def test_each_limit_leaves_an_ellipsis():
    assert shortened(ROUTE, str, deepest=2)["stops"] == ["Alder", "Birch", "…"]
    assert shortened(ROUTE, str, last_items=1)["stops"] == ["… 2 more", {"hut": ["Col"]}]
    assert shortened(ROUTE, str, most_values=4) == {"name": "northern", "stops": ["Alder", "…"], "…": "…"}


def test_what_is_cut_from_a_text_is_counted():
    assert cut_and_counted("pass", 4) == "pass"
    assert cut_and_counted("pass" * 500, 4) == "pass… (1,996 more characters)"
