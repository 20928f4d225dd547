from tests.support.helpers import AGENT_LOG, TOUR


def test_render_prints_the_documented_keys(cli):
    (line,) = cli("render", "--json", TOUR).lines
    assert line["effort"] == {"level": "high", "pending": "low"}
    assert line["tools"] == {"search_catalogue": "offered", "edit_record": "withdrawn", "merge_records": "offered"}
    assert line["messages"][1] == {"index": 1, "role": "system", "state": "cleared"}
    assert line["messages"][9]["state"] == "directive"
    assert line["breakpoints"][0].items() >= {"path": "system.0", "ttl": "1h", "automatic": False}.items()


def test_render_picks_requests_and_turns(cli):
    assert [x["request"] for x in cli("render", "--json", AGENT_LOG).lines] == [30]
    assert len(cli("render", "--json", "--request", "all", AGENT_LOG).lines) == 30
    assert len(cli("render", "--json", "--request", 3, "--at", 4, AGENT_LOG).lines[0]["messages"]) == 4


def test_tokens_adds_the_sources_to_the_json(cli):
    (plain,) = cli("render", "--json", TOUR).lines
    (line,) = cli("render", "--json", "--tokens", TOUR).lines
    sources = line.pop("sources")
    assert line == plain
    assert {"system prompt", "tool definitions", "system messages"} <= sources.keys()
    assert list(sources.values()) == sorted(sources.values(), reverse=True)
    assert abs(sum(sources.values()) - line["tokens"]) <= len(sources) / 2
