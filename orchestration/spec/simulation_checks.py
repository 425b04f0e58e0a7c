"""What is wrong with a simulation's rules, its participants, and anyone's starting beliefs."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from .names import UNUSABLE_AS_NAMES, variable_names
from .nodes import Agent, BaseNode, Decision, Fixed, Person
from .problems import Problem, error, warning
from .signatures import read_main
from .simulation import RESERVED_NAMES, UPDATE_NAMES, Simulation
from .workflow import WorkflowSpec


def check_simulation(workflow: WorkflowSpec) -> Iterator[Problem]:
    yield from _check_beliefs(workflow)
    participants = workflow.participants
    for node_id, node in workflow.nodes.items():
        if isinstance(node, Fixed) and node_id not in participants:
            message = "A fixed move can only be a participant in a simulation, with an arrow from Start."
            yield error("not_a_participant", message, node_id)
    if not (simulation := workflow.simulation):
        return
    yield from _check_environment(workflow, simulation)
    yield from _check_rules(simulation)
    for node_id in participants:
        yield from _check_participant(simulation, node_id, workflow.nodes[node_id])
        yield from _check_reward(simulation, node_id, workflow.nodes[node_id])
    calls = simulation.max_rounds * sum(isinstance(workflow.nodes[key], Agent) for key in participants)
    if calls > workflow.limits.model_calls:
        message = (
            f"All {simulation.max_rounds:,} rounds take at least {calls:,} model calls, and a run pauses "
            f"after {workflow.limits.model_calls:,}. Play fewer rounds, or raise that limit."
        )
        yield warning("too_many_rounds", message, field="limits.model_calls")


def _check_beliefs(workflow: WorkflowSpec) -> Iterator[Problem]:
    agents = {key: node for key, node in workflow.nodes.items() if isinstance(node, Agent)}
    for owner in [None, *agents]:
        for belief in agents[owner].starting_beliefs if owner else workflow.starting_beliefs:
            if not belief.name:
                yield error("incomplete", "A belief has no subject yet.", owner, "starting_beliefs")
            if belief.about and belief.about not in workflow.nodes:
                message = f"A belief concerns “{belief.about}”, which does not exist."
                hint = suggestion(belief.about, workflow.nodes)
                yield error("unknown_node", message + hint, owner, "starting_beliefs")


def _check_environment(workflow: WorkflowSpec, simulation: Simulation) -> Iterator[Problem]:
    if not simulation.environment and not simulation.moves:
        message = "Participants have nothing to do yet. Add a value to the environment, or some named moves."
        yield error("incomplete", message, field="simulation.environment")
    taken = {*UNUSABLE_AS_NAMES, *RESERVED_NAMES, *workflow.nodes, *variable_names(workflow)}
    for place, (name, quantity) in enumerate(simulation.environment.items()):
        field, label = f"simulation.environment.{place}", simulation.label_of(name)
        if name in taken:
            message = f"“{name}” already means something else here. Give the environment's value a new name."
            yield error("clashing_name", message, field=field)
        if quantity.min is not None and quantity.max is not None and quantity.min > quantity.max:
            yield error("bad_bounds", f"The lowest value of “{label}” is above its highest.", field=field)
        elif quantity.within_bounds(quantity.start) != quantity.start:
            message = f"“{label}” starts at {quantity.start:g}, outside its lowest and highest values."
            yield error("bad_bounds", message, field=field)
    for name in sorted(RESERVED_NAMES & {*workflow.nodes, *variable_names(workflow)}):
        message = f"In a simulation “{name}” has a meaning of its own, which hides yours. Choose a new name."
        yield warning("clashing_name", message, name if name in workflow.nodes else None, "name")


def _check_rules(simulation: Simulation) -> Iterator[Problem]:
    for place, (name, move) in enumerate(simulation.moves.items()):
        for problem in problems_with_changes(simulation, move.changes):
            yield error("bad_move", f"The move “{name}” {problem}", field=f"simulation.moves.{place}")
    if simulation.stop == "equilibrium" and not simulation.moves:
        message = "An equilibrium can only be checked among named moves. Add some, or stop another way."
        yield error("incomplete", message, field="simulation.stop")
    if simulation.stop == "condition" and not simulation.until.strip():
        yield error("incomplete", "Write the condition that stops the rounds.", field="simulation.until")
    if simulation.until and simulation.stop != "condition":
        message = "The stopping condition is not used, because the rounds are set to stop another way."
        yield warning("unused_setting", message, field="simulation.stop")
    if simulation.update_code and simulation.update != "python":
        message = "The update in Python is not used, because each round is set to add the changes."
        yield warning("unused_setting", message, field="simulation.update")
    if simulation.update == "python":
        try:
            parameters = read_main(simulation.update_code).parameters
            if unknown := [one.name for one in parameters if one.required and one.name not in UPDATE_NAMES]:
                raise BadInput(f"main cannot take “{unknown[0]}”. It can take: {', '.join(UPDATE_NAMES)}.")
        except BadInput as mistake:
            yield error("bad_code", f"The update in Python: {mistake}", field="simulation.update_code")


def problems_with_changes(simulation: Simulation, changes: Mapping[str, float]) -> Iterator[str]:
    """Each is the rest of a sentence about the move."""
    for name, change in changes.items():
        if name not in simulation.environment:
            hint = suggestion(name, simulation.environment)
            yield f"changes “{name}”, which is not in the environment.{hint}"
        elif (largest := simulation.environment[name].largest_change) is not None and abs(change) > largest:
            label = simulation.label_of(name)
            yield f"changes “{label}” by {change:g}, and the most that one move may is {largest:g}."


def _check_participant(simulation: Simulation, node_id: str, node: BaseNode) -> Iterator[Problem]:
    if node.then:
        message = (
            "A participant's turn ends with its move, so nothing can follow it. "
            "Remove the “then” arrow, or let a workflow play for it."
        )
        yield error("wrong_arrow", message, node_id, "then")
    if node.for_each:
        yield error("bad_move", "A participant makes one move a round. Turn this off.", node_id, "for_each")
    if isinstance(node, Decision):
        yield error("bad_move", "A decision does no work, so it cannot be a participant.", node_id)
    if isinstance(node, Agent) and node.coding_agent:
        message = "A coding agent cannot make moves itself. Put it in a workflow, and let that play."
        yield error("bad_move", message, node_id, "coding_agent")
    if isinstance(node, Agent) and node.output:
        message = "A participant answers with its move, so its answer's fields are not used."
        yield warning("unused_setting", message, node_id, "output")
    if isinstance(node, Person) and not simulation.moves:
        yield error("bad_move", "A person can only choose among named moves. Add some.", node_id)
    yield from _unknown("move", node.allowed_moves, simulation.moves, node_id, "allowed_moves")
    if isinstance(node, Fixed):
        yield from _check_fixed(simulation, node_id, node)


def _check_fixed(simulation: Simulation, node_id: str, node: Fixed) -> Iterator[Problem]:
    if not simulation.moves:
        for problem in problems_with_changes(simulation, node.changes):
            yield error("bad_move", f"Its move {problem}", node_id, "changes")
        if node.move or node.afterwards == "best_reply":
            field = "move" if node.move else "afterwards"
            yield error("bad_move", "This needs named moves, and the simulation has none.", node_id, field)
        return
    if node.move not in simulation.moves_among(node.allowed_moves):
        message = f"“{node.move}” is not a move that it may play." if node.move else "Choose its move."
        yield error("bad_move", message + suggestion(node.move, simulation.moves), node_id, "move")
    if node.changes:
        message = "It plays a named move, so its own changes are not used."
        yield warning("unused_setting", message, node_id, "changes")


def _check_reward(simulation: Simulation, node_id: str, node: BaseNode) -> Iterator[Problem]:
    if not (reward := node.reward):
        if simulation.environment or simulation.moves:
            yield warning("no_reward", "It has no reward yet, so it always gets 0.", node_id, "reward")
        return
    yield from _unknown("value", reward.weights, simulation.environment, node_id, "reward.weights")
    paired = [*reward.payoffs, *(name for row in reward.payoffs.values() for name in row)]
    yield from _unknown("move", paired, simulation.moves, node_id, "reward.payoffs")


def _unknown(
    noun: str, used: Iterable[str], known: Collection[str], node_id: str, field: str
) -> Iterator[Problem]:
    for name in dict.fromkeys(used):
        if name not in known:
            message = f"The simulation has no {noun} called “{name}”.{suggestion(name, known)}"
            yield error("unknown_value", message, node_id, field)
