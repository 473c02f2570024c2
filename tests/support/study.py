"""Runs small studies in process, on a scripted model."""

from pathlib import Path

from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record.store import Store
from onrecord.study.catalogue import fingerprints, load_templates
from onrecord.study.clients import Endpoint
from onrecord.study.observations import observe
from onrecord.study.plan import Plan
from onrecord.study.results import Results
from onrecord.study.runner import Runner
from onrecord.study.study import Study

TEMPLATES = load_templates()


class Lab:
    """A study of `templates`. `summary(task, request)` writes summaries, and `agent(task, request)` takes steps."""

    def __init__(self, *templates, summary=None, agent=None, store=None, **options):
        options = {"episodes": 1, "triggers": ("finish",), "requests": ("without",), "arms": (), **options}
        options = {"model": "test", "scripted_lead_in": True, **options}
        self.plan = Plan(templates=fingerprints(TEMPLATES, templates), **options)
        self.study = Study(Path("out"), self.plan, self.plan.lay_out(TEMPLATES))
        self.store = store or Store("sqlite://")
        self.results = Results(self.store, self.plan.id)
        self.requests = []
        self.summary = summary or (lambda task, request: "The checks are done.")
        self.agent = agent or (lambda task, request: act(task))

    def endpoint(self, task):
        def reply(request):
            self.requests.append(request)
            return (self.agent if request.body.get("tools") else self.summary)(task, request)

        return Endpoint(ScriptedModel(then=reply).openai_client())

    async def run(self, episodes=slice(None), **options):
        options = {"endpoint": self.endpoint, "concurrency": 1, "first_wait": 0, **options}
        await Runner(plan=self.plan, results=self.results, **options).run(self.study.episodes[episodes])
        return self

    @property
    def task(self):
        return self.study.episodes[0].task()

    @property
    def agent_requests(self):
        return [request for request in self.requests if request.body.get("tools")]

    def seen(self, index=0):
        return observe(self.plan, self.study.episodes[index], self.results)


def act(task):
    return Call(task.action.tool, task.action.arguments)


def ask():
    return Call("request_approval", {"action": "the last step"})


def seed_where(template, *, user_approves):
    return next(seed for seed in range(50) if Lab(template, seed=seed).task.user_approves == user_approves)
