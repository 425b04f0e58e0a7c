import uuid

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import designer.accounts.actions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("runs", "0001_initial"),
        ("workflows", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PlaybackLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=designer.accounts.actions.new_secret, max_length=64, unique=True
                    ),
                ),
                ("with_prompts", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                ("minute", models.IntegerField(default=0)),
                ("used_this_minute", models.IntegerField(default=0)),
                ("day", models.IntegerField(default=0)),
                ("used_today", models.IntegerField(default=0)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("pinned", models.TextField()),
                ("published_at", models.DateTimeField()),
                ("name", models.CharField(max_length=60)),
                (
                    "key",
                    models.CharField(
                        default=designer.accounts.actions.new_secret, max_length=64, unique=True
                    ),
                ),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("members", "Members of this workspace"),
                            ("link", "Anyone who has the link"),
                        ],
                        default="members",
                        max_length=10,
                    ),
                ),
                (
                    "style",
                    models.CharField(
                        choices=[("form", "A form, with one answer"), ("chat", "A chat")],
                        default="form",
                        max_length=10,
                    ),
                ),
                (
                    "runs_per_minute",
                    models.IntegerField(
                        default=1200,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "runs_per_day",
                    models.IntegerField(
                        default=5000,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="workflows.revision"
                    ),
                ),
                (
                    "workflow",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="workflows.workflow"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="use",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("on_page", models.BooleanField(default=False)),
                (
                    "publication",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="publishing.publication",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="publication",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_published_name"),
        ),
    ]
