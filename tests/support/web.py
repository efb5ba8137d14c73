"""The coordinator's HTTP side."""

import urllib.error
import urllib.request

from support.farm import PATIENCE


def address_of(farm):
    return farm.out("dashboard").split("#")[0]


def fetch(url, token=None, body=None, trust=None):
    """The status, the text and the headers of the answer."""
    request = urllib.request.Request(url, body, {"Authorization": f"Bearer {token}"} if token else {})
    try:
        response = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        ).open(request, timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode(), response.headers
