"""Asks a worker to move a workflow's tests on. A lost wake-up only costs time: workers also look unasked."""

import logging
from typing import Any
from uuid import UUID

from django.db import transaction

from designer.runs.models import Run

logger = logging.getLogger(__name__)


def wake(workflow_id: UUID) -> None:
    def send() -> None:
        from kombu.exceptions import OperationalError

        from designer.celery import advance_tests

        try:
            advance_tests.delay(str(workflow_id))
        except OperationalError as error:
            logger.warning("The broker does not answer, so tests wait for a worker to look: %s", error)

    transaction.on_commit(send)


def after_a_run_is_saved(instance: Run, **_: Any) -> None:
    if instance.purpose and not instance.is_working:
        wake(instance.workflow_id)
