"""Python and TypeScript as people write them."""

import pytest

from inspector.api.placeholders import placeholder_for, placeholders_in
from inspector.base.errors import InputError
from inspector.logs.log import Log
from inspector.rules.examples import assistant, user

A, B = user("a"), assistant("b")
PY_A, PY_B = repr(A), repr(B)
SEND = "client.messages.create(messages=turns)"


def requests(code):
    return [exchange.request for exchange in Log("paste", pasted=code).read()]


def bodies(code):
    return [request.body for request in requests(code)]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('f"{ROAD} at {HEIGHT:,} m"', "Stelvio at 2,757 m"),
        ('"Pass: " + ROAD + "!" * 2', "Pass: Stelvio!!"),
        ('textwrap.dedent(f"""\n    {ROAD}\n      north\n    """).strip()', "Stelvio\n  north"),
        ('"{} {n}".format(ROAD, n=HEIGHT - 7)', "Stelvio 2750"),
        ('"%s is 100%% open" % ROAD', "Stelvio is 100% open"),
        ('", ".join(f"<{n}>" for n in [ROAD, "Gavia"])', "<Stelvio>, <Gavia>"),
        ('json.dumps({"open": True})', '{"open": true}'),
        ('"high" if HEIGHT > 2000 else "low"', "high"),
        ("[TextBlockParam(type='text', text=ROAD)]", [{"type": "text", "text": "Stelvio"}]),
        ('f"Report: {load(ROAD)}"', f"Report: {placeholder_for('load(ROAD)')}"),
        ("input().upper()", placeholder_for("input().upper()")),
        ('f"{ROAD:>999999999}"', placeholder_for("ROAD")),
        ("ROAD * 9999999999", placeholder_for("ROAD * 9999999999")),
    ],
)
def test_python_expressions(expression, value):
    code = f'ROAD: str = "Stelvio"\nHEIGHT = 2757\nclient.messages.create(system={expression}, top_k=NOT_GIVEN)'
    assert bodies(code) == [{"system": value}]


@pytest.mark.parametrize(
    "code",
    [
        f"turns = []\nturns.append({PY_A})\nturns += [{PY_B}]\n{SEND}",
        f"turns = [{PY_B}]\nsame = turns\nsame.insert(0, {PY_A})\nprint(turns)\n{SEND}",
        f"turns = []\nturns.extend([{PY_A}] + [*[{PY_B}]])\nwith client.messages.stream(messages=turns) as s:",
        f"kw = dict(messages=[{PY_A}])\nkw['messages'].append({PY_B})\nclient.messages.create(**kw)",
        f"async def main():\n  turns = [{PY_A}, LAST]\n  await {SEND}\nLAST = {PY_B}",
        f"def ask(**kw):\n  return client.messages.create(**kw)\nask(messages=[{PY_A}, {PY_B}])",
        "def add(to, role, text):\n  to.append({'role': role, 'content': text})\nturns = []\n"
        f"for role, text in [('user', 'a'), ('assistant', 'b')]:\n  add(turns, role, text)\n{SEND}",
        f"class Chat:\n  def __init__(self):\n    self.turns = [{PY_A}]\n  def go(self):\n"
        f"    self.turns.append({PY_B})\n    self.client.messages.create(messages=self.turns)",
        f"        turns = [{PY_A}, {PY_B}]\n    return {SEND}\n",
        f"turns = [{PY_A}]\n    turns.append({PY_B})\n    {SEND}\n",
        f">>> turns = [{PY_A},\n...   {PY_B}]\n>>> {SEND}\nMessage(id='m', <cut>)",
        f"In [1]: turns = [{PY_A},\n   ...:   {PY_B}]\n\nIn [2]: {SEND}\nOut[2]: Message(...)",
        f"%pip install anthropic\nturns = [{PY_A}, {PY_B}]  # const x = 1\r\n{SEND}",
        f"turns = [{PY_A}]\nturns.append({PY_B})",
        "const turns: Anthropic.MessageParam[] = [{ role: 'user' as const, content: `\\u0061`, },]; // it's one\n"
        "turns.push({ role: \"assistant\", /* short */ content: 'b' })\n"
        "const reply = await client.messages.create({ messages: turns, system: undefined });",
        "import Anthropic from '@anthropic-ai/sdk'\ninterface Turn { role: string }\ntype R = 'user' | 'assistant';\n"
        "const turn = (role: R, content: string): Turn => ({ role, content });\n"
        "export async function main(): Promise<void> {\n  const messages = [...[turn('user', 'a')]];\n"
        "  for (const text of ['b']) { messages.push(turn('assistant', `${text}`)) }\n"
        "  try { client.messages.stream({ messages } satisfies P).on('text', (t) => t.replace(/['}]/g, '')); }\n"
        "  catch (error) { throw error }\n}",
        "{ messages: [{ role: 'user', content: 'a' }, { role: 'assistant', content: 'b' }] } as const;",
    ],
)
def test_ways_to_build_a_conversation(code):
    assert bodies(code) == [{"messages": [A, B]}]


def test_an_indented_fragment_keeps_the_spaces_in_its_strings():
    assert bodies('    client.messages.create(system="""a\n    b\nc""")') == [{"system": "a\n    b\nc"}]


def test_each_call_has_the_conversation_as_it_then_stood():
    code = f"turns = [{PY_A}]\nr = {SEND}\nturns.append({{'role': 'assistant', 'content': r.content}})\n{SEND}"
    assert [body["messages"] for body in bodies(code)] == [[A], [A, assistant(placeholder_for("r.content"))]]


def test_typescript_options_give_the_betas():
    (request,) = requests("client.messages.countTokens({max_tokens: 1_000}, {headers: {'anthropic-beta': 'b-1'}})")
    assert (request.body, request.betas, request.envelope.counting) == ({"max_tokens": 1000}, ("b-1",), True)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (f"if late: turns.append({PY_B})", ("messages", 1)),
        (f"for row in rows: turns.append({PY_B})", ("messages", 1)),
        (f"for row in [1, 2]:\n  if late: break\n  turns.append({PY_B})", ("messages", 1)),
        (f"def add():\n  if late: return\n  turns.append({PY_B})\nadd()", ("messages", 1)),
        ("if late: turns[0]['content'] = 'z'", ("messages", 0, "content")),
        ("def trim(turns):\n  trim(turns)\ntrim(turns)", ("messages", 1)),
        ("trim(turns)", ("messages", 1)),
        ("turns.reverse()", ("messages", 1)),
        ("turns = load() + turns", ("messages", 0)),
        (f"turns = load()\nturns.append({PY_A})", ("messages", 0)),
        ("turns = turns[-9:]", ("messages", 0)),
    ],
)
def test_what_may_have_changed_is_a_placeholder(change, place):
    (request,) = requests(f"turns = [{PY_A}]\n{change}\n{SEND}")
    assert [found.path for found in placeholders_in(request)] == [place]


@pytest.mark.parametrize(
    "argument",
    ["**more", "extra_body=more", "extra_headers=more", "extra_headers={'anthropic-beta': more}", "workspace_id=more"],
)
def test_no_placeholder_is_lost_on_the_way_to_the_body(argument):
    (request,) = requests(f"client.messages.create(messages=[{PY_A}], timeout=limit, {argument})")
    assert [found.code for found in placeholders_in(request)] == ["more"]


def test_what_a_callback_adds_is_a_placeholder():
    code = f"const messages = [{PY_A}];\nrows.forEach((row) => messages.push(row));\n"
    code += "client.messages.create({ messages })"
    assert bodies(code) == [{"messages": [A, placeholder_for("what a callback changes")]}]


def test_nothing_is_run(tmp_path):
    witness = tmp_path / "witness"
    assert requests(f"client.messages.create(system=open({str(witness)!r}, 'w').write('x'))")
    assert not witness.exists()


@pytest.mark.parametrize(
    "growth",
    [
        "x = [1]\n" + "x = [x, x]\n" * 60,
        "x = []\nx.append(x)\n",
        "x = [1]\n" + "x += x\n" * 60,
        "x = 0\nfor a in range(200):\n for b in range(200):\n  for c in range(200):\n   x += 1\n",
        "".join(f"def f{n}():\n" + f" f{n + 1}()\n" * 20 for n in range(8)) + "x = f0()\n",
    ],
    ids=["shared", "circular", "doubled", "loops", "calls"],
)
def test_small_code_cannot_build_without_bounds(growth):
    with pytest.raises(InputError, match=r"builds more|nested"):
        requests(f"{growth}client.messages.create(system=x)")


def test_broken_typescript_is_placed():
    with pytest.raises(InputError, match="line 3, column 3: cannot read this TypeScript: unexpected messages"):
        requests("client.messages.create({\n  model: 'm'\n  messages: [],\n})")


def test_a_tool_runners_own_options_are_not_in_the_body():
    code = f"client.beta.messages.tool_runner(messages=[{PY_A}], thread=False, max_iterations=3)"
    assert bodies(code) == [{"messages": [A]}]


def test_the_calls_of_a_script_share_their_messages():
    first, second = requests(f"turns = [{PY_A}]\n{SEND}\nturns.append({PY_B})\n{SEND}")
    assert first.messages[0] is second.messages[0]
