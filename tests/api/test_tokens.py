import base64
import hashlib
import struct
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.media import Image, fits_unscaled, image_tokens, read_image
from inspector.api.message import Block
from inspector.api.request import Request
from inspector.api.text_tokens import STEPS_A_TOKEN, STORED_ZERO, TextWeights, text_tokens, weigh_text
from inspector.api.tokens import may_reach, overhead_of, size_of, surely_reaches
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import text, user

OLD_MODEL = "claude-sonnet-4-6"
DIGESTS = [hashlib.sha256(bytes([number])).digest() for number in range(30)]

# None of these was in the corpus of the fit.
TEXTS = {
    "English": "The road over the pass closes when the snow is deep, and opens once the plough has been through. "
    "Drivers who arrive before then can wait at the inn, where the landlord keeps a fire going all winter.",
    "Python": "def depth(readings: list[float]) -> float:\n    if not readings:\n        raise ValueError('no data')\n"
    "    recent = sorted(readings[-12:])\n    return round(recent[len(recent) // 2], 1)\n",
    "CSV": "".join(f"{1000 + 37 * row},2026-01-{row:02},north,{row * 13.7:.2f},true\n" for row in range(1, 29)),
    "hashes": "\n".join(digest.hex() for digest in DIGESTS),
    "base64": base64.b64encode(b"".join(DIGESTS)).decode(),
    "Russian": "Дорога через перевал закрыта, пока не пройдёт снегоочиститель. Водители могут подождать в гостинице, "
    "где хозяин всю зиму топит печь и подаёт горячий чай.",
    "Chinese": "山口积雪很深的时候，道路会暂时关闭。"
    "提前到达的司机可以在旅馆里等候，老板整个冬天都生着火，还会送上热茶。",
    "Japanese story": "昨日の夕方、久しぶりに祖母の家を訪ねた。庭の柿の木はすっかり葉を落としていて、"
    "枝の先に赤い実がいくつか残っているだけだった。祖母は縁側に座り、笑いながらお茶を入れてくれた。",
    "Japanese letter": "お問い合わせいただき、誠にありがとうございます。峠の道は現在、積雪のため閉鎖しております。"
    "除雪が終わり次第ご連絡いたしますので、今しばらくお待ちください。",
    "Korean": "눈이 많이 쌓이면 고갯길이 닫히고, 제설차가 지나간 뒤에야 다시 열린다. "
    "그보다 일찍 온 사람들은 주인이 겨우내 불을 지피는 여관에서 기다린다.",
    "Thai": "ถนนข้ามภูเขาจะปิดเมื่อหิมะตกหนัก และจะเปิดอีกครั้งหลังจากรถกวาดหิมะผ่านไปแล้ว คนขับรถที่มาถึงก่อนสามารถรอที่โรงแรมได้",
    "one letter": "a" * 3000,
    "long, so sampled": "".join(f"Gauge {number} read {number * 7 % 90} cm at the summit.\n" for number in range(3000)),
}
# What ctok 1.3.0 counts in each: with the old tokenizer, and with the new.
TRUE_COUNTS = {
    "English": (45, 61),
    "Python": (55, 71),
    "CSV": (504, 503),
    "hashes": (1147, 1274),
    "base64": (1119, 1218),
    "Russian": (68, 68),
    "Chinese": (60, 59),
    "Japanese story": (96, 95),
    "Japanese letter": (72, 72),
    "Korean": (90, 89),
    "Thai": (106, 106),
    "one letter": (1001, 3000),
    "long, so sampled": (46999, 58999),
}


def estimate(model, *messages, **settings):
    return Prompt(Request.of({"model": model, "messages": list(messages), **settings})).tokens()


def tokens_in(block):
    tokens, unknown_parts = size_of(Block(block), "old")
    assert unknown_parts == 0
    return tokens


def document(words, **fields):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": words}, **fields}


@pytest.mark.parametrize("kind", TEXTS)
def test_each_kind_of_text_is_within_a_tenth_of_its_true_count(kind):
    old_count, new_count = TRUE_COUNTS[kind]
    assert text_tokens(TEXTS[kind], "old") == pytest.approx(old_count, rel=0.1)
    assert text_tokens(TEXTS[kind], "new") == pytest.approx(new_count, rel=0.1)


def test_a_text_costs_its_pairs_and_the_corrections_of_its_words_and_characters():
    half_a_token = (STORED_ZERO + STEPS_A_TOKEN // 2,)
    weights = TextWeights(pairs=half_a_token * 256 * 256, words={b"the": -STEPS_A_TOKEN}, characters={"雪": -12})
    assert weigh_text("the theme", weights) == 10 * 0.5 - 1  # nine bytes and two edges make ten pairs
    assert weigh_text("z" * 99_999, weights) == 50_000
    assert weigh_text("雪と雪", weights) == 10 * 0.5 - 2 * 0.25
    assert weigh_text("", weights) == 0


def test_an_accent_costs_the_same_apart_from_its_letter():
    joined = "Đường qua đèo bị đóng khi tuyết rơi dày."
    assert text_tokens(unicodedata.normalize("NFD", joined), "new") == text_tokens(joined, "new")


@given(st.text(st.characters(), min_size=1), st.sampled_from(["old", "new"]))
def test_any_text_costs_at_least_a_token_and_at_most_a_few_for_each_byte(words, tokenizer):
    assert 1 <= text_tokens(words, tokenizer) <= 4 * (len(words.encode(errors="replace")) + 1)


def test_a_short_request_has_its_true_size():
    # "Is the pass open?" is 5 tokens with the old tokenizer, and the message around it is 7.
    assert estimate(OLD_MODEL, user("Is the pass open?")) == pytest.approx(12, abs=1)


def test_tools_bring_the_preamble_of_their_model():
    tools = [{"name": "depth", "description": "Snow depth.", "input_schema": {"type": "object"}}]
    ask = user("Is the pass open?")
    # The request is 12 tokens, the published preamble 497 or 589, and the definition about 25.
    assert estimate(OLD_MODEL, ask, tools=tools) == pytest.approx(12 + 497 + 25, abs=8)
    assert estimate(OLD_MODEL, ask, tools=tools, tool_choice={"type": "any"}) == pytest.approx(12 + 589 + 25, abs=8)


def test_citations_cost_at_the_system_level_and_for_each_sentence():
    # Recorded on this model: a document's wrapper is 38 tokens, citations add about 475, and each sentence 19.
    overhead = overhead_of(Request.of({"model": OLD_MODEL}), has_tools=False, cited=True)
    assert overhead.tools == 0
    assert overhead.system == pytest.approx(475, abs=15)
    words = "The pass is shut. The plough is out. Wait at the inn."
    plain = tokens_in(document(words))
    assert plain - text_tokens(words, "old") == pytest.approx(38, abs=3)
    assert tokens_in(document(words, citations={"enabled": True})) - plain == pytest.approx(3 * 19, abs=6)


def test_the_title_and_context_of_a_document_count():
    context = TEXTS["English"]
    added = tokens_in(document("Shut.", context=context)) - tokens_in(document("Shut."))
    assert added == pytest.approx(TRUE_COUNTS["English"][0] + 8, abs=5)


def test_a_search_result_counts_its_source_its_title_and_each_citable_block():
    found = {"type": "search_result", "source": "roads", "title": "Pass", "content": [text("Shut"), text("Snow")]}
    assert tokens_in(found) == pytest.approx(38 + 2 * 8 + 5, abs=6)
    assert tokens_in(found | {"citations": {"enabled": True}}) - tokens_in(found) == pytest.approx(2 * 19, abs=4)


def test_a_fetched_page_counts_its_text():
    page = {"type": "web_fetch_result", "url": "https://roads.example", "content": document(TEXTS["CSV"])}
    fetched = {"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1", "content": page}
    assert tokens_in(fetched) == pytest.approx(TRUE_COUNTS["CSV"][0] + 45, rel=0.1)


def test_the_encrypted_pages_of_a_web_search_count_by_their_length():
    # Recorded: about 15,700 tokens for results with 53,600 encrypted characters.
    page = {"type": "web_search_result", "title": "Pass", "url": "roads.example", "encrypted_content": "E" * 5360}
    results = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [page] * 10}
    assert tokens_in(results) == pytest.approx(15_700, rel=0.1)


def test_thinking_and_a_pdf_are_parts_of_unknown_size():
    pdf = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERg=="}}
    assert size_of(Block(pdf), "new")[1] == 1
    assert size_of(Block({"type": "thinking", "thinking": TEXTS["English"], "signature": "c2ln"}), "new") == (0, 1)


@pytest.mark.parametrize(
    ("tokens", "may", "surely"), [(800, False, False), (950, True, False), (1050, True, False), (1200, True, True)]
)
def test_near_a_limit_nothing_is_sure(tokens, may, surely):
    assert may_reach(tokens, 1000) == may
    assert surely_reaches(tokens, 1000) == surely


@pytest.mark.parametrize(
    ("width", "height", "old_tokens", "new_tokens"),
    [(200, 200, 64, 64), (1092, 1092, 1521, 1521), (1920, 1080, 1560, 2691), (2160, 3840, 1560, 4784)],
)
def test_an_image_costs_a_token_a_patch_once_it_fits(width, height, old_tokens, new_tokens):
    assert image_tokens(width, height, "old") == old_tokens
    assert image_tokens(width, height, "new") == new_tokens
    assert fits_unscaled(width, height, "old") == (width < 1500)


@pytest.mark.parametrize(
    ("media_type", "header"),
    [
        ("image/png", b"\x89PNG" + bytes(12) + struct.pack(">II", 640, 480)),
        ("image/gif", b"GIF89a" + struct.pack("<HH", 640, 480)),
        ("image/jpeg", b"\xff\xd8\xff\xc4\0\x04..\xff\xff\xc2\0\x11\x08" + struct.pack(">HH", 480, 640)),
        ("image/jpeg", b"\xff\xd8\xff\xe1\x10\x02" + bytes(4096) + b"\xff\xc0..." + struct.pack(">HH", 480, 640)),
        ("image/webp", b"RIFF....WEBPVP8X" + bytes(8) + (639).to_bytes(3, "little") + (479).to_bytes(3, "little")),
        ("image/webp", b"RIFF....WEBPVP8L" + bytes(5) + struct.pack("<I", 639 | 479 << 14)),
        ("image/webp", b"RIFF....WEBPVP8 " + bytes(10) + struct.pack("<HH", 640, 480)),
    ],
    ids=["PNG", "GIF", "JPEG", "JPEG with metadata", "extended WebP", "lossless WebP", "lossy WebP"],
)
def test_the_size_of_an_image_is_read_from_its_header(media_type, header):
    block = {"source": {"data": base64.b64encode(header).decode()}}
    assert read_image(block) == Image(media_type, width=640, height=480)
