"""Django's admin on a free loopback port, which it prints. It runs until stdin ends.

The user `ada` has the password `lovelace`. `/rotate/` gives the session a new key, as a change of
privileges would, and the old key stops working.
"""

import sys
import tempfile
import threading

import django
from django.conf import settings

FOLDER = tempfile.TemporaryDirectory()
APPS = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]

settings.configure(
    SECRET_KEY="only for the lab",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": f"{FOLDER.name}/site.db",
            "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
        }
    },
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
    # The usual hasher spends half a second on purpose.
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    LOGGING={"version": 1, "loggers": {"django.server": {"level": "ERROR"}}},
)
django.setup()

urlpatterns = []


def main():
    # These need the settings above.
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from django.shortcuts import redirect
    from django.urls import path

    def rotate(request):
        request.session.cycle_key()
        return redirect("/admin/")

    urlpatterns.extend([path("admin/", admin.site.urls), path("rotate/", rotate)])
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ada", "ada@example.com", "lovelace")

    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(StaticFilesHandler(get_wsgi_application()))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


main()
