import pytest
from django.conf import settings
from django.contrib.auth.models import User

from tests.browser.inspector import Inspector
from tests.installation.sample import ADMIN


@pytest.fixture
def inspector(request, live_server):
    """Call it last: Django refuses queries from a thread in which Playwright is running."""

    def start(client=None):
        page = request.getfixturevalue("page")
        if client:
            session = client.cookies[settings.SESSION_COOKIE_NAME]
            page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        return Inspector(page, live_server.url)

    return start


@pytest.fixture
def admin(transactional_db, client):
    client.force_login(User.objects.create_superuser(ADMIN))
    return client
