"""Workers of `gunicorn --preload` that race and are killed, on both frameworks.

RACE_ROUNDS above 1 repeats each race, for every host on every kind of record. RACE_WORKERS must be at least 3.
"""

import importlib.util
import json
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import count, product

import pytest

from onrecord.record.events import ApprovalAnswered, Compacted, GateDecided, MessageLogged, ModelCalled
from onrecord.record.store import Store
from support import require_module
from support.gunicorn import preloaded
from support.office import letters
from support.pgbouncer import pooled
from support.postgres import server
from support.records import onrecord
from support.spans import named

ROUNDS, WORKERS = int(os.environ.get("RACE_ROUNDS", 1)), int(os.environ.get("RACE_WORKERS", 3))
HOSTS = ["af-chat", "af-chat-stream", "sk", "sk-stream"]
SHOPS = [("sqlite", "af-chat-stream"), ("sqlite", "sk"), *product(["postgresql"], HOSTS)]
EVERY_SHOP = list(product(["sqlite", "postgresql", "pgbouncer"], HOSTS))
_numbers = count()


@pytest.fixture(scope="module")
def service_on(tmp_path_factory):
    """Gives the service on a kind of record, which is started once."""
    require_module("gunicorn")
    require_module("uvicorn_worker")
    hosts = [name for name in HOSTS if name.startswith("af") or importlib.util.find_spec("semantic_kernel")]

    @cache
    def start(kind):
        folder = tmp_path_factory.mktemp(kind)
        url = f"sqlite:///{folder / 'record.db'}" if kind == "sqlite" else server().new_database()
        url = stack.enter_context(pooled(url)) if kind == "pgbouncer" else url
        return stack.enter_context(preloaded(folder, url, hosts, WORKERS))

    with ExitStack() as stack:
        yield start


class Shop:
    """One framework's side of the service, and what its callers were told."""

    def __init__(self, service, host, store):
        self.service, self.host, self.store = service, host, store
        self.chance = random.Random(f"{host} {service.record[:6]}")  # The rest of the URL differs with each run.
        self.conversations = set()

    def turn(self, conversation, text, **more):
        self.conversations.add(conversation)
        return {"host": self.host, "conversation": conversation, "text": text, **more}

    def events(self, kind, *conversations):
        return [e.event for name in conversations for e in self.store.read(name) if isinstance(e.event, kind)]

    def grants_spent(self, *conversations):
        return [event for event in self.events(GateDecided, *conversations) if event.grant_id]

    def runs(self, case):
        return len(self.service.noted("ran", case))

    def assert_logged_once(self, turn, answer):
        texts = Counter(event.message.text for event in self.events(MessageLogged, turn["conversation"]))
        said = [text for text in (turn["text"], answer["text"]) if text]
        assert {text: texts[text] for text in said} == dict.fromkeys(said, 1)

    def race(self, turns, meet, **more):
        """A turn on each worker. All go on together from the point `meet`, which `shop_service` names."""
        answers = self.service.on_each(turns, meet, **more)
        assert len({answer["pid"] for answer in answers}) == WORKERS
        assert all(answer["reached"][meet] for answer in answers)
        for turn, answer in zip(turns, answers, strict=True):
            self.assert_logged_once(turn, answer)
        return answers

    def paused(self, case):
        """The turn that resumes a paused refund, and the id of its request."""
        answer = self.service.on(0, **self.turn(case, f"refund {case} 4750"))
        listed = map(json.loads, self.command("pending", "--json").splitlines())
        [request_id] = [request["id"] for request in listed if request["conversation"] == case]
        return self.turn(case, None, history=answer["history"]), request_id

    def command(self, *arguments):
        done = onrecord(*arguments, "--record", self.service.record)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(params=SHOPS if ROUNDS == 1 else EVERY_SHOP, ids="-".join)
def shop(request, service_on):
    kind, host = request.param
    if host.startswith("sk"):
        require_module("semantic_kernel")
    service = service_on(kind)
    with Store(service.record) as store:
        yield (shop := Shop(service, host, store))
        assert [name for name in shop.conversations if not store.verify(name).ok] == []


def new_case():
    """A name without digits, which the grounding would trace."""
    return f"case{letters(next(_numbers))}"


def cases(number=1):
    return [new_case() for _ in range(number * ROUNDS)]


def one_user(shop, case, amounts, **more):
    """A conversation for each amount, all under one label."""
    return [
        shop.turn(f"{case}-{at}", f"credit {case} {amount}", labels={"user": case}, **more)
        for at, amount in enumerate(amounts)
    ]


def test_one_worker_gets_a_conversations_single_use(shop):
    for case in cases(2):
        shop.race([shop.turn(case, f"pay {case} 4750 {letters(at)}") for at in range(WORKERS)], "call")
        assert (shop.runs(case), len(shop.grants_spent(case))) == (1, 1)


@pytest.mark.parametrize("enforce", [True, False], ids=["enforcing", "watching"])
def test_a_users_two_uses_are_each_taken_once_across_conversations(shop, enforce):
    for case in cases(2):
        turns = one_user(shop, case, [4750] * WORKERS, enforce=enforce)
        answers = shop.race(turns, "call")
        spent = shop.grants_spent(*(turn["conversation"] for turn in turns))
        assert [event.enforced for event in spent] == [enforce] * 2
        assert shop.runs(case) == sum("Receipt" in each["text"] for each in answers) == (2 if enforce else WORKERS)


def test_a_call_with_an_untraced_amount_neither_runs_nor_takes_a_use(shop):
    for case in cases():
        amounts = shop.chance.sample([4750] * 2 + [918] * (WORKERS - 2), WORKERS)
        shop.race(one_user(shop, case, amounts), "call")
        assert [run["amount"] for run in shop.service.noted("ran", case)] == [4750] * 2


def test_an_approved_call_that_every_worker_resumes_runs_once_and_each_reads_its_result(shop):
    for case in cases():
        resume, request_id = shop.paused(case)
        shop.command("approve", request_id, "--by", "lead")
        answers = shop.race([resume] * WORKERS, "start")
        [receipt] = {answer["text"].partition(".")[0] for answer in answers}
        assert (shop.runs(case), receipt.startswith("Told: Receipt")) == (1, True)
        results = [result.text for event in shop.events(MessageLogged, case) for result in event.message.results]
        assert sum(text.startswith("Receipt") for text in results) == 1


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_an_answer_that_comes_while_workers_resume_counts_once(shop, verdict):
    for case in cases():
        resume, request_id = shop.paused(case)

        def answer(request_id=request_id):
            time.sleep(shop.chance.uniform(0, 0.03))
            shop.command(verdict, request_id, "--by", "lead")

        shop.race([resume] * WORKERS, "start", meanwhile=answer)
        assert not shop.service.on(-1, **resume)["paused"]
        assert (shop.runs(case), len(shop.events(ApprovalAnswered, case))) == (verdict == "approve", 1)


@pytest.mark.parametrize(("point", "runs"), [("admitted", 0), ("ran", 1)])
def test_an_approved_call_whose_worker_was_killed_does_not_start_again(shop, point, runs):
    for case in cases():
        resume, request_id = shop.paused(case)
        shop.command("approve", request_id, "--by", "lead")
        assert shop.service.on(0, {"die": [point, 1]}, **resume) is None
        answer = shop.service.on(0, {"patience": 0}, **resume)
        assert (shop.runs(case), "no result is on record" in answer["text"]) == (runs, True)
        shop.assert_logged_once(resume, answer)


def test_a_turn_that_is_sent_again_after_a_kill_in_an_append_spends_no_use_twice(shop):
    first = new_case()
    appends = shop.service.on(0, **shop.turn(first, f"pay {first} 4750"))["reached"]["appended"]
    deaths = [*product(["commit", "appended"], range(1, appends + 1)), ("ran", 1)]
    for death in shop.chance.sample(deaths, min(len(deaths), 2 * ROUNDS)):
        case = new_case()
        turn = shop.turn(case, f"pay {case} 4750")
        assert shop.service.on(0, {"die": death}, **turn) is None
        shop.assert_logged_once(turn, shop.service.on(0, **turn))
        assert shop.runs(case) <= len(shop.grants_spent(case)) == 1


def test_workers_that_summarize_one_conversation_at_once_leave_a_summary_that_all_go_on_from(shop):
    for case in cases():
        answers = shop.race([shop.turn(case, "Go on.", past=8)] * WORKERS, "summary")
        summaries = shop.events(Compacted, case)
        assert {event.trigger for event in summaries} == {"ahead"}
        assert not any("migration" in event.summary.repaired for event in summaries)
        for worker, answer in enumerate(answers):
            turn = shop.turn(case, f"And {letters(worker)}?", history=answer["history"])
            shop.assert_logged_once(turn, later := shop.service.on(worker, **turn))
            assert "summary" not in later["reached"]
        called = shop.events(ModelCalled, case)[-WORKERS:]
        assert all(event.sent_tokens < event.stored_tokens for event in called)


def test_callbacks_and_spans_go_on_in_every_worker(shop):
    case = new_case()
    answers = shop.race([shop.turn(case, f"pay {case} 4750 {letters(at)}") for at in range(WORKERS)], "start")
    shop.service.flush()
    spans = named(shop.service.collector.spans, "onrecord.gate")
    spans = [span for span in spans if span.attributes["gen_ai.conversation.id"] == case]
    assert len(spans) == len(shop.events(GateDecided, case)) >= WORKERS
    deadline = time.monotonic() + 60
    while {heard["pid"] for heard in shop.service.noted("heard", case)} != {answer["pid"] for answer in answers}:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_under_load_with_workers_killed_each_acknowledged_turn_is_on_record_once(shop):
    callers, length = 6, 3 * ROUNDS
    users = [new_case(), new_case()]
    kill_at = set(shop.chance.sample(range(callers * length - callers), 2 * ROUNDS))
    acknowledged, killed, guard = [], set(), threading.Lock()

    def converse(caller):
        user, history = users[caller % 2], None
        for step in range(length):
            name = f"{user}-{caller}"
            text = [f"pay {name} 4750", f"credit {user} 4750", "Go on."][step % 3]
            turn = shop.turn(name, f"{text} {letters(step)}", history=history, labels={"user": user})
            answer = next(filter(None, (shop.service.on_any(**turn) for _ in range(len(kill_at) + 1))))
            # The history of a paused turn is dropped, as by a caller who gives up on it.
            history = history if answer["paused"] else answer["history"]
            with guard:
                if len(acknowledged) in kill_at and answer["pid"] not in killed:
                    killed.add(answer["pid"])
                    os.kill(answer["pid"], signal.SIGKILL)
                acknowledged.append((turn, answer))

    shop.service.hang_up()
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(converse, range(callers)))

    assert killed
    assert len(set(shop.service.pids) - killed) == WORKERS
    for turn, answer in acknowledged:
        shop.assert_logged_once(turn, answer)
    for user in users:
        names = [name for name in shop.conversations if name.startswith(f"{user}-")]
        assert shop.runs(user) <= sum(bool(event.shared_use) for event in shop.grants_spent(*names)) == 2
        assert all(shop.runs(name) <= 1 for name in names)
    assert shop.store.verify().ok
