from django.apps import AppConfig
from django.db.models.signals import post_save


class CasesConfig(AppConfig):
    name = "designer.cases"

    def ready(self) -> None:
        from .wake import after_a_run_is_saved

        post_save.connect(after_a_run_is_saved, sender="runs.Run")
