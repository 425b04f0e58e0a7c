"""LangGraph: a node for each agent, `Command` for a handoff, and `Send` for a fan-out."""

import operator
from itertools import zip_longest
from typing import Annotated, TypedDict
from uuid import uuid4

import aiosqlite
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Send

from . import KEY, MODEL, REQUEST, instructions, items, names


class Orders(TypedDict):
    orders: list[str]
    answers: Annotated[list[str], operator.add]


def config():
    return {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": 1000}


class Engine:
    checkpointer = None

    def __init__(self, url, folder):
        self.model = ChatOpenAI(model=MODEL, base_url=url, api_key=KEY)

    def agent(self, name, following):
        transfer = {
            "name": f"transfer_to_{following}",
            "description": f"Hand off to {following}.",
            "parameters": {"type": "object", "properties": {}},
        }
        model = self.model.bind_tools([transfer]) if following else self.model

        async def answer(state: MessagesState):
            reply = await model.ainvoke([SystemMessage(instructions(name)), *state["messages"]])
            if not reply.tool_calls:
                return Command(goto=END, update={"messages": [reply]})
            done = ToolMessage("Transferred.", tool_call_id=reply.tool_calls[0]["id"])
            return Command(goto=following, update={"messages": [reply, done]})

        return answer

    def team(self, size):
        agents, graph = names(size), StateGraph(MessagesState)
        for name, following in zip_longest(agents, agents[1:]):
            graph.add_node(name, self.agent(name, following))
        return graph.add_edge(START, agents[0]).compile(self.checkpointer)

    def chain(self, size):
        team = self.team(size)

        async def run():
            state = await team.ainvoke({"messages": [HumanMessage(REQUEST)]}, config())
            return state["messages"][-1].content

        return run

    def fan_out(self, size):
        async def worker(order: str):
            reply = await self.model.ainvoke([SystemMessage(instructions("worker")), HumanMessage(order)])
            return {"answers": [reply.content]}

        async def spread(state: Orders):
            return [Send("worker", order) for order in state["orders"]]

        graph = StateGraph(Orders).add_node(worker).add_conditional_edges(START, spread)
        team = graph.compile(self.checkpointer)

        async def run():
            return " ".join((await team.ainvoke({"orders": items(size)}, config()))["answers"])

        return run

    def stream(self, size):
        team = self.team(size)

        async def run():
            chunks = team.astream({"messages": [HumanMessage(REQUEST)]}, config(), stream_mode="messages")
            return "".join([chunk.content async for chunk, _ in chunks])

        return run


class WithSqlite(Engine):
    def __init__(self, url, folder):
        super().__init__(url, folder)
        self.checkpointer = AsyncSqliteSaver(aiosqlite.connect(folder / f"{uuid4()}.sqlite"))
