"""For `manage.py runserver`, which gets a worker too unless there is a broker for separate ones."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.settings")
application = get_wsgi_application()

if settings.BROKER_IS_IN_MEMORY:
    from designer.celery import start_worker

    start_worker()
