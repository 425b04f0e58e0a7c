import asyncio
import subprocess
import sys

import pytest

from orchestration.tools import sandbox
from orchestration.tools.sandbox_workers import WORKERS
from tests.tools.helpers import failure_of, wait_for


def returned(body, **options):
    return sandbox.run_main(f"def main():\n    {body}", {}, **options)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'refund' in output.lower()", True),
        ("  [n * 2 for n in numbers\n if n > 1]  # doubled", [4, 6]),
        ("json.loads('[1]') + re.findall('R.f', output) + [math.floor(2.5)]", [1, "Ref", 2]),
    ],
)
def test_an_expression_sees_the_values_that_it_names(expression, value):
    values = {"output": "A Refund", "numbers": [1, 2, 3], "unused": object()}
    assert wait_for(sandbox.evaluate(expression, values)) == value


def test_a_script_gives_back_its_variables_and_leaves_the_callers_alone():
    variables = {"seen": [1]}
    code = "def main(variables):\n    variables['seen'].append(2)\n    return 'ok'"
    assert wait_for(sandbox.run_main(code, {"variables": variables})) == ("ok", {"seen": [1, 2]})
    assert variables == {"seen": [1]}


def test_results_become_plain_data():
    code = (
        "import datetime\nclass Point:\n    def __init__(self):\n        self.x = 1\n"
        "async def main():\n    return {1: (10, {10, 9}), 'on': datetime.date(2020, 1, 2), 'at': Point()}"
    )
    assert wait_for(sandbox.run_main(code, {})).value == {
        "1": [10, [9, 10]],
        "on": "2020-01-02",
        "at": {"x": 1},
    }


def test_a_script_that_also_runs_alone_is_called_once_and_prints_nowhere(capfd):
    code = "def main(text):\n    print('noise')\n    return text\nif __name__ == '__main__':\n    main()"
    assert wait_for(sandbox.run_main(code, {"text": "hi"})).value == "hi"
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "The script failed at line 2: division by zero."),
        ("return {}['price']", "The script failed at line 2: there is no key 'price'."),
        ("return (", "The script cannot be read at line 2"),
        ("import requests", "the sandbox has no files, network or installed packages"),
        ("return open('notes.txt').read()", "the sandbox has no files"),
        ("return 'a' * 10**10", "more than 256 MB of memory"),
        ("return 'a' * 11_000_000", "too large"),
        ("return [['a' * 10_000] * 1000] * 1000", "too large"),
        ("return float('nan')", "too large or undefined"),
        ("return b'bytes'", "must give text, a number"),
    ],
)
def test_a_fault_is_one_sentence(body, message):
    assert message in failure_of(returned(body))


def test_a_script_without_main_is_told_to_add_one():
    assert "no main function" in failure_of(sandbox.run_main("x = 1", {}))


@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(100)"])
def test_a_script_is_stopped_at_its_time_limit(body):
    assert failure_of(returned(body, seconds=0.1)) == "The script was stopped after 0.1 seconds."


def test_a_busy_or_cancelled_script_holds_up_nothing_else_and_leaves_nothing_behind():
    async def scenario():
        busy = asyncio.create_task(returned("while True: pass"))
        await sandbox.run_main("kept = 1\ndef main(): pass", {})
        assert await asyncio.gather(*(sandbox.evaluate("n", {"n": n}) for n in range(40))) == list(range(40))
        assert not busy.done()
        busy.cancel()
        await sandbox.evaluate("kept", {})

    assert "'kept' is not defined" in failure_of(scenario())


def test_cancelled_scripts_give_up_their_workers():
    async def scenario():
        for body in ("while True: pass", "import time; time.sleep(500)"):
            scripts = [asyncio.create_task(returned(body, seconds=1000)) for _ in range(WORKERS)]
            await asyncio.sleep(0.2)
            for script in scripts:
                script.cancel()
        return await asyncio.wait_for(sandbox.evaluate("1 + 1", {}), 30)

    assert wait_for(scenario()) == 2


@pytest.mark.slow
@pytest.mark.parametrize("closing", ["await tools.close()", "pass"])
def test_a_process_exits_cleanly_straight_after_its_last_script(closing):
    code = (
        "import asyncio\nfrom orchestration import tools\nfrom orchestration.tools import sandbox\n"
        "async def main():\n"
        f"    await asyncio.gather(*(sandbox.evaluate('1', {{}}) for _ in range(3))); {closing}\n"
        "asyncio.run(main())"
    )
    assert {subprocess.run([sys.executable, "-c", code]).returncode for _ in range(30)} == {0}
