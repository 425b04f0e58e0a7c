"""Django's settings. docs/running.md describes those that come from the environment."""

import hashlib
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from designer import environment
from orchestration.assets import fingerprint, folder
from orchestration.errors import BadInput

DATA_FOLDER = environment.data_folder()
SECRET_KEY = environment.secret_key(DATA_FOLDER)
DEBUG = environment.text("CALLSHEET_DEBUG") == "1"

# The address that people type, when it is not the one that `callsheet serve` listens on.
PUBLIC_URL = environment.text("CALLSHEET_URL").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise BadInput(f"CALLSHEET_URL must look like https://callsheet.example.com, not “{PUBLIC_URL}”.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.names("CALLSHEET_HOSTS")]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _public.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 365 * 24 * 3600, True
    # Preloading binds a whole domain to https for good, which is for that domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_htmx",
    "ninja",
    "designer.accounts",
    "designer.connections",
    "designer.workflows",
    "designer.runs",
    "designer.cases",
    "designer.publishing",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "designer.middleware.content_security",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "designer.accounts.middleware.WorkspaceMiddleware",
    "designer.middleware.PlainErrorsMiddleware",
    "designer.middleware.storable_text",
]
ROOT_URLCONF = "designer.urls"
WSGI_APPLICATION = "designer.wsgi.application"

_loaders = ["django.template.loaders.filesystem.Loader", "django.template.loaders.app_directories.Loader"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [folder("templates")],
        "OPTIONS": {
            # Wired by hand: the partials app would import Django's admin at every launch.
            "loaders": [
                ("template_partials.loader.Loader", [("django.template.loaders.cached.Loader", _loaders)])
            ],
            "builtins": ["template_partials.templatetags.partials"],
            "libraries": {"partials": "template_partials.templatetags.partials"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_FOLDER / "callsheet.sqlite3",
}
if _database_url := environment.text("DATABASE_URL"):
    try:
        _database = dict(dj_database_url.parse(_database_url))
    except ValueError:
        raise BadInput("DATABASE_URL must look like postgres://user:password@host/database.") from None
if _database["ENGINE"].endswith("sqlite3"):
    _database["CONN_MAX_AGE"] = None
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
elif _database["ENGINE"].endswith("postgresql"):
    _pool = {
        # A worker keeps four.
        "min_size": 5,
        "max_size": environment.number("CALLSHEET_DATABASE_CONNECTIONS", 20, least=6),
        "timeout": 10,
        # Try every second for as long as the database is away, not at ever longer intervals.
        "reconnect_timeout": 1,
        "reconnect_failed": lambda pool: pool.check(),
    }
    _patience = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
    _database["ENGINE"] = "designer.postgres"
    _database["OPTIONS"] = {"pool": _pool, **_patience, **_database.get("OPTIONS", {})}
else:
    raise BadInput("DATABASE_URL must name PostgreSQL, as in postgres://user:password@host/database.")
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = environment.text("CELERY_BROKER_URL", "memory://localhost")
BROKER_IS_IN_MEMORY = CELERY_BROKER_URL.startswith("memory:")
if not CELERY_BROKER_URL.startswith(("memory:", "redis://", "rediss://")):
    raise BadInput("CELERY_BROKER_URL must name Redis, as in redis://host:6379/0.")
if (not BROKER_IS_IN_MEMORY and not find_spec("redis")) or (
    _database["ENGINE"] == "designer.postgres" and not find_spec("psycopg_pool")
):
    raise BadInput("PostgreSQL and Redis need more packages. Install Callsheet with its [server] extra.")
RUNS_AT_ONCE = environment.number("CALLSHEET_RUNS_AT_ONCE", 500)
LEASE_SECONDS = environment.number("CALLSHEET_LEASE_SECONDS", 10)
IDLE_TRANSACTION_SECONDS = max(LEASE_SECONDS, 10)
# Where to look for a local Ollama to offer, or "off".
OLLAMA_URL = environment.text("CALLSHEET_OLLAMA_URL", "http://127.0.0.1:11434")

# The address changes with the files' content, so a browser can keep them without asking again.
STATIC_URL = f"/static/{fingerprint('static')}/"
STATICFILES_DIRS = [folder("static")]
WHITENOISE_USE_FINDERS = True
# On one's own computer, files may be upgraded under a running server.
WHITENOISE_AUTOREFRESH = not PUBLIC_URL
WHITENOISE_MAX_AGE = 0 if DEBUG else 7 * 24 * 3600

# Browsers share cookies between ports, so each installation names its own.
SESSION_COOKIE_NAME = "callsheet_" + hashlib.sha256(f"cookie {SECRET_KEY}".encode()).hexdigest()[:8]
SESSION_COOKIE_AGE = 90 * 24 * 3600
_validation = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validation}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validation}.CommonPasswordValidator"},
    {"NAME": f"{_validation}.UserAttributeSimilarityValidator"},
]
CSRF_FAILURE_VIEW = "designer.views.csrf_failure"
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
DATA_UPLOAD_MAX_MEMORY_SIZE = environment.number("CALLSHEET_REQUEST_MEGABYTES", 20) * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
