"""A help desk to write cases for, and a model that works at it."""

from tests.support.scripted import call, error, say

DESK = {
    "name": "Desk",
    "inputs": {
        "customer": {"label": "Customer name", "default": "someone"},
        "limit": {"label": "Largest refund", "type": "number", "default": 50},
    },
    "nodes": {
        "triage": {"name": "Triage", "instructions": "You sort.", "handoffs": ["tech", "billing"]},
        "tech": {"name": "Tech support", "instructions": "You mend things for {{ customer }}."},
        "billing": {"name": "Billing", "instructions": "You bill.", "then": ["approve"]},
        "approve": {"kind": "person", "name": "Approve refund", "ask": "Send it?", "then": ["send"]},
        "send": {"name": "Sender", "instructions": "You send."},
    },
}


def desk(asked):
    if "Criterion" in asked.system:
        if "gibberish" in asked.system:
            return "Who knows?"
        return say({"reason": "It has no apology.", "met": "apolog" not in asked.system})
    if "You sort" in asked.system:
        return call("transfer_to_billing" if "refund" in asked.last else "transfer_to_tech")
    if "You mend" in asked.system:
        return error(400) if "explode" in asked.text else "Restart it. It’s  easy."
    return "We refund 20 dollars." if "You bill" in asked.system else "Sent."


# Each case, and the start of each fault that it should be found to have.
VERDICTS = [
    (
        {
            "input": "a",
            "answered_by": "Tech support",
            "contains": ["RESTART", "it's easy"],
            "avoids": ["billing"],
        },
        [],
    ),
    (
        {
            "input": "b",
            "answered_by": "billing",
            "passes_through": ["send"],
            "contains": ["invoice"],
            "judge": "x",
        },
        [
            "“Tech support” answered, not “Billing”.",
            "It never reached “Sender”.",
            "The answer lacks “invoice”.",
        ],
    ),
    (
        {"input": "c", "avoids": ["tech"], "lacks": ["restart"]},
        ["It reached “Tech support”, and should not.", "The answer has “restart”, and should not."],
    ),
    ({"input": "explode"}, ["It did not finish. Tech support:"]),
    ({"input": "d", "judge": "It is {{ short }}"}, []),
    ({"input": "e", "judge": "It apologises"}, ["The judge says no: It has no apology."]),
    ({"input": "f", "judge": "gibberish"}, ["The answer could not be judged."]),
    ({"input": "refund 1"}, ["It waits for a person at “Approve refund”."]),
    (
        {
            "input": "refund 2",
            "passes_through": ["approve"],
            "avoids": ["send"],
            "answered_by": "billing",
            "contains": ["20"],
        },
        [],
    ),
    ({"input": "refund 3", "person": ["Approve"], "answered_by": "send", "contains": ["Sent"]}, []),
    ({"input": "refund 4", "person": ["reject: too much"], "avoids": ["send"], "contains": ["20"]}, []),
    ({"input": "refund 5", "person": ["maybe"], "passes_through": ["approve"]}, ["It waits for a person"]),
]


def assert_verdicts(results):
    for (case, expected), result in zip(VERDICTS, results, strict=True):
        assert len(result["faults"]) == len(expected), (case, result["faults"])
        assert all(map(str.startswith, result["faults"], expected)), (case, result["faults"])
