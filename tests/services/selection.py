"""A pytest plugin that keeps the tests which touch the database or a served app."""

FIXTURES = {"db", "transactional_db", "app"}
CLASSES = {"App", "Cluster"}


def touches_the_server(test):
    return bool(
        FIXTURES & set(test.fixturenames)
        or CLASSES & set(vars(test.module))
        or test.get_closest_marker("django_db")
    )


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[test for test in items if not touches_the_server(test)])
    items[:] = filter(touches_the_server, items)
