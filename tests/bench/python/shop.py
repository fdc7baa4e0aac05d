"""A Django site: the admin's list of 100 users, with its session, queries and templates."""

import os

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import path

APPS = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]

settings.configure(
    SECRET_KEY="only for a benchmark", ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__,
    STATIC_URL="/static/", USE_TZ=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3",
                           "NAME": f"shop-{os.getpid()}.db"}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in APPS],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.common.CommonMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages"]}}])
django.setup()

from django.contrib import admin  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402

call_command("migrate", verbosity=0)
User.objects.bulk_create(User(username=f"user-{number}", is_staff=True, is_superuser=True)
                         for number in range(100))


def users(request):
    request.user = User.objects.first()
    return admin.site._registry[User].changelist_view(request)


urlpatterns = [path("", users), path("admin/", admin.site.urls)]
application = get_wsgi_application()
