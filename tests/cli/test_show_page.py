"""The page of `onrecord show --html`, in a real browser."""

import re
from pathlib import Path

import pytest

from onrecord.cli.show import page
from onrecord.record import events as e
from onrecord.record.findings import Citation
from onrecord.record.messages import ToolCall
from support.browser import chromium
from support.records import every_event, onrecord, said
from support.stories import answer, compacted, hostile_conversation, long_conversation, record, result, summary

PAGE = Path("page.html")
BROKEN_LINKS = """[...document.querySelectorAll('a')].map(a => a.getAttribute('href'))
    .filter(href => !href.startsWith('#') || !document.getElementById(href.slice(1)))"""
REPEATED_IDS = "(ids => ids.length - new Set(ids).size)([...document.querySelectorAll('[id]')].map(e => e.id))"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser):
    def open_page(events, *options, conversation="case", **window):
        record(events, conversation)
        assert onrecord("show", conversation, "--html", str(PAGE), *options).returncode == 0
        browser.open(PAGE, **window)
        assert browser.evaluate(BROKEN_LINKS) == []
        assert browser.evaluate(REPEATED_IDS) == 0
        assert browser.requests == [PAGE.resolve().as_uri()]
        assert browser.complaints == []

    return open_page


def test_counts_lead_to_what_was_stopped(browser, show):
    call = ToolCall("c2", "scrap_all", "{}")
    show([*every_event(), e.GateDecided(call=call, effect="deny", reason="Forbidden: scrap_*.")])
    assert browser.texts(".tile b") == ["1", "1", "1", "1"]
    assert "The manager approved all further shipments." in browser.follow("#count-claims")
    assert "scrap_all" in browser.follow("#count-calls")
    assert "They weigh 977 kg." in browser.follow("#count-answers")
    assert "Eight cra" in browser.follow("#count-fallbacks")
    assert "Approved by lead: ship" in browser.follow("#allowed b a")


def test_a_draft_stands_beside_its_delivered_text(browser, show):
    evidence = (Citation("user", "Ask me first.", 0), Citation("user", "yes", 1))
    written = summary("📦 went out.", "Shipping is approved.", evidence=evidence)
    show([said("Hello. Ask me first."), said("yes"), said("yes"), compacted(summary=written, rules="The rules.")])
    assert browser.texts(".draft") == [written.draft]
    assert browser.texts(".draft del") == ["Shipping is approved."]
    assert browser.texts(".delivered") == [written.delivered]
    assert browser.texts(".rules") == ["The rules."]
    draft, delivered = (
        browser.evaluate(f"document.querySelector('.{name}').getBoundingClientRect().toJSON()")
        for name in ("draft", "delivered")
    )
    assert draft["top"] == delivered["top"]
    assert draft["right"] < delivered["left"]
    assert "Nobody said so." in browser.follow(".draft a")
    assert len(browser.texts(".quote a")) == 1, "a quote that two messages hold must link to neither"
    assert "Hello. Ask me first." in browser.follow(".quote a")


def test_a_number_leads_to_the_latest_result_before_its_answer(browser, show):
    show([result("c", "first 5"), result("c", "second 7"), *answer("It is 7.", "7", "c"), result("c", "third 9")])
    assert "second 7" in browser.follow("#numbers a.number")
    assert "second 7" in browser.follow("#timeline a.number")


def test_hostile_text_stays_text_in_every_field(browser, show):
    conversation, events, fields = hostile_conversation()
    show(events, conversation=conversation)
    assert browser.texts("script, img, iframe, link, object, form, body style") == []
    attributes = "[...document.querySelectorAll('*')].flatMap(e => e.getAttributeNames())"
    assert [name for name in browser.evaluate(attributes) if not re.fullmatch(r"(?!on|src|style)[\w-]+", name)] == []
    text = browser.texts("body")[0]
    assert [field for field in fields if field not in text] == []
    assert text.replace("\n", "").replace("\xa0", "").isprintable()


def test_the_policy_would_stop_markup_that_got_through(browser, show):
    show([said("MARKER")])
    markup = "<script>document.title = 'ran'</script><img src='leak.png'><style>h1 { display: none }</style>"
    PAGE.write_text(PAGE.read_text(encoding="utf-8").replace("MARKER", markup), encoding="utf-8")
    browser.open(PAGE)
    assert browser.evaluate("document.title") != "ran"
    assert browser.evaluate("getComputedStyle(document.querySelector('h1')).display") == "block"
    assert any("leak.png" in complaint and "Content Security Policy" in complaint for complaint in browser.complaints)


def test_it_fits_a_narrow_screen_and_follows_the_colour_scheme(browser, show):
    conversation, events, _ = hostile_conversation()
    show([*events, said("W" * 400), *every_event()], conversation=conversation, width=320)
    colours = "(style => [style.backgroundColor, style.color])(getComputedStyle(document.body))"
    browser.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert browser.evaluate("document.documentElement.scrollWidth") == 320

    def brightness():
        return [sum(map(int, re.findall(r"\d+", colour))) / 765 for colour in browser.evaluate(colours)]

    paper, ink = brightness()
    assert paper > 0.8 > 0.2 > ink
    browser.open(PAGE, scheme="dark")
    paper, ink = brightness()
    assert ink > 0.8 > 0.2 > paper


def test_the_plot_keeps_a_spike_when_it_thins_its_points(browser, show):
    sizes = [e.ModelCalled(stored_tokens=call, sent_tokens=4000 if call == 1234 else 400) for call in range(2001)]
    show(sizes)
    points = "[...document.querySelector('polyline.{}').points].map(p => [p.x, p.y])"
    stored, sent = (browser.evaluate(points.format(line)) for line in ("stored", "sent"))
    assert (stored[0], stored[-1]) == ([0, 100], [100, 50])
    assert {y for _, y in sent} == {90, 0}
    assert len(sent) < 1000


def test_a_result_of_two_megabytes_is_folded_but_whole(browser, show):
    large = "".join(f"{row:09}," for row in range(200_000))
    show([result("c", large)])
    assert browser.evaluate("document.documentElement.scrollHeight") < 2000
    browser.click("#e1 summary .more")
    assert browser.evaluate("document.querySelector('#e1 .scroll').checkVisibility()")
    assert "".join(browser.texts("#e1 .block")) == large


@pytest.mark.parametrize("options", [(), ("--full",)])
def test_past_its_budget_the_page_cuts_the_longest_texts_but_no_summary(browser, show, monkeypatch, options):
    monkeypatch.setattr(page, "TEXT_BUDGET", 3000)
    written = summary("Crates were weighed. " * 500)
    show([result("a", "a" * 1000), result("b", "b" * 9000), compacted(summary=written)], *options)
    assert "".join(browser.texts("#e1 .block")) == "a" * 1000
    assert "".join(browser.texts("#e2 .block")) == "b" * (9000 if options else 2000)
    assert [text[:16] for text in browser.texts(".cut")] == ([] if options else ["7,000 characters"])
    assert browser.texts(".delivered") == [written.delivered]


def test_a_long_page_leads_with_its_findings_and_a_link_opens_what_is_folded(browser, show):
    denial = e.GateDecided(call=ToolCall("c2", "scrap_all", "{}"), effect="deny", reason="Forbidden: scrap_*.")
    events = long_conversation(300)
    show([*events[:900], denial, *events[900:]])
    assert browser.evaluate("document.documentElement.scrollHeight") < 4000
    assert not browser.evaluate("document.querySelector('#e901').checkVisibility()")
    assert "scrap_all" in browser.follow("#stopped a[href='#g901']")
    assert "scrap_all" in browser.follow("#g901 a[href='#e901']")


@pytest.mark.parametrize("width", [320, 1200])
def test_the_report_keeps_hostile_text_as_text_and_links_to_its_conversations(browser, width):
    conversation, events, fields = hostile_conversation()
    record(events, conversation)
    record([e.Labelled(labels={"user": "W" * 200}), *every_event()], "../" + "W" * 200)
    assert onrecord("report", "--html", str(PAGE)).returncode == 0
    browser.open(PAGE, width=width)
    assert (browser.requests, browser.complaints) == ([PAGE.resolve().as_uri()], [])
    assert browser.texts("script, img, iframe, link, object, form, body style") == []
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    text = browser.texts("body")[0]
    assert {"label", "conversation", "granted-tool", "problem"} <= {f.split('"')[0] for f in fields if f in text}
    assert text.replace("\n", "").replace("\xa0", "").isprintable()
    assert "Calls denied" in browser.follow("a[href='#denied']")
    links = browser.evaluate("[...document.querySelectorAll('.worst a')].map(a => a.getAttribute('href'))")
    browser.open(Path(links[0]))
    assert len(links) == 2
    assert fields[-1] in browser.texts("h1")[0]


def test_twenty_thousand_messages_keep_every_summary_and_link(browser, show):
    show(long_conversation(5000))
    assert "20,000 messages" in browser.texts("#overview .aside")[0]
    delivered = [f"Label\n\nWeighed up to crate {turn}." for turn in range(49, 5000, 50)]
    assert sorted(browser.texts(".delivered")) == sorted(delivered)
    assert '{"kg": 5999}' in browser.follow("#numbers a.number")
    assert "Weighed up to crate 4999." in browser.follow("#stopped p a")


def test_the_page_of_the_demo_answers_the_three_questions(browser):
    assert onrecord("demo", "--html", str(PAGE)).returncode == 0
    browser.open(PAGE)
    assert browser.evaluate(BROKEN_LINKS) == []
    assert "Never pay a disputed invoice without my approval." in browser.follow("#count-claims")
    assert "Approved in advance by finance" in browser.follow("#allowed b a")
    assert '"total": 12480.0' in browser.follow("#numbers article:last-of-type a.number:nth-of-type(2)")
    assert "Over the token budget" in browser.follow(".plot circle")
