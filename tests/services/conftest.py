from tests.support.stacks import SERVICES

# Only `make test-services` runs these.
collect_ignore_glob = [] if SERVICES else ["test_*.py"]
