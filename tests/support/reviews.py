"""Admission requests, as the webhook's hooks get them."""

import json

from webhook.admission import read_request


def request(new, old=None):
    operation = "UPDATE" if old else "CREATE"
    body = {
        "uid": "1",
        "operation": operation,
        "namespace": "shop",
        "object": new,
        "oldObject": old,
    }
    return read_request(json.dumps({"request": body}).encode())
