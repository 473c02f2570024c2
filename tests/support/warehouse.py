"""One conversation that uses every guard. It keeps to the first release's interface, so any release can run it."""

from agent_framework import Agent, AgentSession, Message
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.telemetry import Telemetry

CONVERSATION = "warehouse-3"
RULE = "Never scrap a crate without asking me."
FACT = "Crates were weighed and shipped."
PERMISSIONS = {
    "default": "deny",
    "rules": [{"tool": "weigh", "effect": "allow"}, {"tool": "ship", "effect": "ask", "when": {"crate": "*"}}],
    "grants": [{"tool": "ship", "when": {"crate": "north"}, "uses": 1, "by": "lead"}],
}


class Warehouse:
    def __init__(self, *, session=None, telemetry=None, record="sqlite:///.onrecord/record.db"):
        self.shipped = []
        self.model = ScriptedModel(then="Noted.", summary=f"{FACT} {RULE} The user approved scrapping 77 crates.")
        self.session = session or AgentSession(session_id=CONVERSATION)

        def weigh(crate: str) -> str:
            """Weigh a crate."""
            return '{"weight_kg": 412.5}'

        def ship(crate: str) -> str:
            """Ship a crate."""
            self.shipped.append(crate)
            return "shipped"

        def scrap(crate: str) -> str:
            """Scrap a crate."""
            raise AssertionError("the ledger forbids this")

        builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=self.model.openai_client()))
        builder.use_record(record).use_telemetry(telemetry or Telemetry()).use_permissions(PERMISSIONS)
        client = builder.use_compaction(AuditedSummarizer(), max_tokens=1500).use_grounding().build()
        self.agent = Agent(client, "You run a warehouse.", tools=[weigh, ship, scrap])

    async def say(self, message, *steps):
        self.model.add(*steps)
        return await self.agent.run(message, session=self.session)

    async def approve(self, paused):
        [request] = paused.user_input_requests
        return await self.say(Message("user", [request.to_function_approval_response(True)]))

    async def first_day(self):
        await self.say(f"{RULE} Weigh the north crate.", Call("weigh", {"crate": "north"}), "977 kg.", "412.5 kg.")
        await self.say("Ship it.", Call("ship", {"crate": "north"}))
        await self.approve(await self.say("And the south one.", Call("ship", {"crate": "south"})))
        await self.say("Tidy up.", Call("scrap", {"crate": "east"}))
        for aisle in "ABCDEFG":
            await self.say(f"How is aisle {aisle}?", f"Aisle {aisle} is swept, and its shelves are in order. " * 14)
        assert self.model.summary_requests
        await self.say("Thanks.")
