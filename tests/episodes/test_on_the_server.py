from tests.episodes.games import game, pushes
from tests.support import teams
from tests.support.scripted import Hold, ScriptedServer, say


def move(change):
    return say({"reason": "Because.", "move": {"price": change}})


def test_a_worker_stops_resumes_and_reruns_a_simulation(app):
    hold, workflow = Hold(), game({"seller": {"reward": {"base": 1}}, "buyer": pushes(0)}, max_rounds=2)
    with ScriptedServer([move(2), move(0).held(hold), move(4)]) as server:
        run = teams.start(app, teams.upload(app, workflow.to_data(), server))
        hold.wait()
        app.api(f"/runs/{run['id']}/stop", {})
        assert teams.reaches(app, run, "stopped")["output"]["rounds"] == 1
        hold.release()
        app.api(f"/runs/{run['id']}/resume", {})
        assert teams.reaches(app, run, "finished")["output"]["environment"] == {"price": 53}
        changed = app.api(f"/runs/{run['id']}/rerun", {"replace": {"#round2/buyer": {"price": -2}}})
        assert teams.reaches(app, changed, "finished")["output"]["environment"] == {"price": 52}
